PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-full test-cuda lint offline-wheels

install: $(INSTALLED)

# mmdetection installs both OpenCV builds into one folder. The headless one goes last, as it needs no libGL.
$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[yolo,dev]'
	$(BIN)/pip install --quiet --force-reinstall --no-deps opencv-python-headless==4.11.0.86
	touch $@

demo: $(INSTALLED)
	$(BIN)/vlbench demo

test: $(INSTALLED)
	$(BIN)/pytest -m 'not full'

test-full: $(INSTALLED)
	$(BIN)/pytest

test-cuda: $(INSTALLED)
	$(BIN)/pytest -m cuda

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# What a GPU machine with no network is likely to lack, if it has torch, numba, OpenCV and the usual science packages.
PURE_PYTHON := onedl-mmrotate onedl-mmdetection onedl-mmengine onedl-mmcv e2cnn imagecorruptions-imaug imaug \
	addict yapf termcolor terminaltables platformdirs submitit pydantic annotated-types typing-inspection \
	typing-extensions open-clip-torch ftfy ultralytics ultralytics-thop
COMPILED := pydantic-core shapely pycocotools faster-coco-eval wcwidth
OFFLINE_PYTHON ?= 3.12
INTO_WHEELS := --quiet --no-deps --constraint .venv/versions.txt

offline-wheels: $(INSTALLED)
	$(BIN)/pip freeze --exclude-editable > .venv/versions.txt
	$(BIN)/pip wheel $(INTO_WHEELS) --wheel-dir wheels $(PURE_PYTHON)
	$(BIN)/pip download $(INTO_WHEELS) --dest wheels --only-binary :all: --python-version $(OFFLINE_PYTHON) \
		--platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 $(COMPILED)
