# The PyTorch reference, in an environment of its own.

TORCH = $(BUILD)/train
TORCH_PYTHON = PYTHONPATH=engine/train NR_MODEL=$(abspath $(BUILD)/nr-model) NR_EXAMPLES=$(abspath $(BUILD)/libnr-examples.so) \
               $(TORCH)/bin/python

.PHONY: train train-interpolation test-train training-tools

train: training-tools
	$(TORCH_PYTHON) -m nr_train.train $(or $(MODEL),$(BUILD)/restoration.bin) $(if $(PICTURES),--pictures "$(PICTURES)") $(TRAIN)

train-interpolation: training-tools
	$(TORCH_PYTHON) -m nr_train.interpolation examples $(BUILD)/examples $(if $(PICTURES),--pictures "$(PICTURES)") \
	    $(if $(VIDEOS),--videos "$(VIDEOS)"/*)
	$(TORCH_PYTHON) -m nr_train.interpolation train $(BUILD)/examples $(BUILD)/refinement.bin $(TRAIN)

test-train: training-tools
	NR_BUILD=$(BUILD) $(TORCH_PYTHON) -m pytest -o addopts='-q -rs -p no:cacheprovider' tests/train $(TESTS)

training-tools:
	@tools/setup train $(BUILD)
	@+$(SUBMAKE) all $(BUILD)/libnr-examples.so $(TORCH)/ready

$(TORCH)/ready: engine/train/requirements.txt
	$(PYTHON) -m venv $(TORCH)
	$(TORCH)/bin/pip install --quiet -r $<
	@touch $@
