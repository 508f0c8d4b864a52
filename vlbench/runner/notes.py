"""The sentences that a run's table must carry, so that no number passes for more than it is."""

from vlbench.runner.evaluation_set import EvaluationSet
from vlbench.runner.inputs import RunInputs
from vlbench.runner.request import RunSpec

_PRESETS = {
    "paper": "Preset paper: the published recipes.",
    "small": "Preset small: slim networks on small images, not comparable with published results.",
    "smoke": "Preset smoke: a check that every stage runs. The numbers mean nothing.",
}
_RECIPE_KEYS = ("epochs", "baseline_epochs", "steps", "batch_size", "lr")
_GEOMETRIES = {
    "rectangle": "minimum-area rectangles (MMRotate's rule)",
    "quadrilateral": "quadrilaterals (the DOTA devkit's rule)",
}
_CLOUDS = {
    "procedural": "Clouds are procedural, so not comparable with the published cloudy sets.",
    "photographs": "Clouds are synthesised from the user's cloud images.",
}


def protocol_notes(spec: RunSpec, inputs: RunInputs) -> list[str]:
    settings = spec.settings
    notes = [_PRESETS[spec.preset], *_draw_notes(spec, inputs)]
    if inputs.test_copies:
        notes.append(f"Training images left out for being test images too: {inputs.test_copies:,}.")
    recipe = {key: getattr(settings, key) for key in _RECIPE_KEYS if key in spec.protocol.settings}
    if recipe:
        notes.append(
            f"The benchmark's recipe has {', '.join(f'{key}={value}' for key, value in recipe.items())}."
        )
    if any(test.dataset.synthetic for test in inputs.tests):
        notes.append("The scenes are synthetic.")
    if not settings.pretrained:
        notes.append("Backbones have no pretrained weights.")
    for test in inputs.tests:
        subset = len(test.samples) < test.available
        share = f"a subset: {len(test.samples):,} of the" if subset else "all"
        notes.append(f"Tested on {share} {test.available:,} {test.split} images of {test.dataset.name}.")
        notes += _condition_notes(test, settings.severity)
    if spec.protocol.zero_shot:
        return [*notes, f"AP is {settings.ap}, on horizontal boxes, with at most 100 detections an image."]
    return [*notes, f"AP is {settings.ap} at IoU 0.5, against {_GEOMETRIES[settings.geometry]}."]


def _draw_notes(spec: RunSpec, inputs: RunInputs) -> list[str]:
    shots, name = spec.settings.shots, spec.dataset
    if inputs.draw is None:
        return [f"Trained on all {len(inputs.training.samples):,} training images of {name}."]
    if spec.settings.shot_mode == "total":
        return [f"Trained on {len(inputs.training.samples):,} images of {name} in total."]
    notes = [f"Trained on {shots} images of {name} per class."]
    if short := len(inputs.draw.short_classes):
        notes.append(
            f"For {short} of the {len(inputs.training.classes)} classes there are fewer, and all are used."
        )
    return notes


def _condition_notes(test: EvaluationSet, severity: int) -> list[str]:
    origins = {condition.origin for condition in test.conditions}
    notes = [_CLOUDS[origin] for origin in sorted(origins & _CLOUDS.keys())]
    if "generated" in origins:
        notes.append(f"Corruptions follow the definitions of imagecorruptions, at severity {severity}.")
    if folders := [condition.name for condition in test.conditions if condition.origin == "folder"]:
        notes.append(f"Read from the user's own folders: {', '.join(folders)}.")
    if own := [condition.name for condition in test.conditions if condition.origin == "custom"]:
        notes.append(f"Corruptions of the user's own, which enter no mean: {', '.join(own)}.")
    return notes
