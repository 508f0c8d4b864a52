import numpy as np
import torch

from tests.devices import each_device
from vlbench.methods.descreg.design import Design, Regularisation
from vlbench.methods.yolo.classifier import SigmoidClassifier
from vlbench.methods.zero_shot.regions import Regions
from vlbench.text.encode import Embeddings

SEEN, CLASSES, WIDTH = 3, 5, 8
LEVELS = [0, 1, 2, 1]


def classifier(regularised=True):
    torch.manual_seed(0)
    names, texts = (Embeddings(torch.randn(CLASSES, 6).numpy(), {}) for _ in range(2))
    design = Design(names, SEEN, 1, Regularisation(CLASSES, texts) if regularised else None)
    return SigmoidClassifier(design, WIDTH)


def cells(device="cpu"):
    features = torch.cat([torch.linspace(-3, 3, 4 * WIDTH).view(4, WIDTH), torch.eye(3)[LEVELS]], dim=1)
    columns = features, torch.tensor([1, 3, 2, 0]), torch.tensor([0.9, 0.5, 0.7, 0]), torch.ones(4)
    return Regions(*(column.to(device) for column in columns))


@each_device
@torch.no_grad()
def test_a_score_is_the_sigmoid_of_a_product_with_the_levels_unit_class_vector(device):
    head, features = classifier().to(device), cells(device).features
    everything, unseen = (head.scores(features[None], only).cpu().numpy() for only in (False, True))
    for row, level in enumerate(LEVELS):
        projection = head.projections[level]
        vectors = (projection.classes @ projection.layers[0].weight.T).cpu().numpy()
        products = vectors @ features[row, :WIDTH].cpu().numpy() / np.linalg.norm(vectors, axis=1)
        expected = 1 / (1 + np.exp(-products - head.biases[level].item()))
        np.testing.assert_allclose(everything[row], expected, rtol=1e-4)
    assert not unseen[:, :SEEN].any()
    np.testing.assert_array_equal(unseen[:, SEEN:], everything[:, SEEN:])


@each_device
def test_only_the_regulariser_sees_the_unseen_classes(device):
    head = classifier().to(device)
    names = [projection.classes.requires_grad_() for projection in head.projections]
    # Any one draw of triplets may already meet its margins.
    steps = [head.losses([cells(device)]) for _ in range(20)]
    terms = {name: sum(step[name] for step in steps) for name in steps[0]}
    for level, own in enumerate(names):
        (by_labels,) = torch.autograd.grad(terms["classification"], own, retain_graph=True)
        (by_descriptions,) = torch.autograd.grad(terms[f"regulariser_{level}"], own, retain_graph=True)
        assert by_labels.any(dim=1).tolist() == [True] * SEEN + [False] * (CLASSES - SEEN)
        assert by_descriptions[SEEN:].any()


def test_the_baseline_has_no_regulariser():
    assert list(classifier(regularised=False).losses([cells()])) == ["classification"]
