# make          the programs, in build/. Installs nothing.
# make demo     set up, build, and enhance the sample clip
# make test     set up, build, and run every test
# make lint | format | bench | fuzz | clean

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600

# The goals that install packages build in a make of their own afterwards, on every core.
SUBMAKE = $(MAKE) --no-print-directory $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))
SANITIZERS = -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

# Contraction is off because one differing bit in a feature changes the whole picture.
LANGUAGE = -std=c11 -D_GNU_SOURCE -I. -ffp-contract=off -fno-math-errno -fno-trapping-math
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(VARIANT) $(EXTRA) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(VARIANT) $(LDFLAGS) -pthread
LIBRARIES = -lcrypto -lm

comma = ,
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))

# The CPU's kernels are compiled once for each instruction set, and chosen at run time.
SETS = portable $(if $(findstring x86_64,$(shell $(CC) -dumpmachine)),avx2 avx512)
FLAGS_avx2 = -mavx2 -mfma -mf16c
FLAGS_avx512 = $(FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
KERNELS = $(foreach set,$(SETS),fast_$(set) exact_$(set) pixels_$(set))
set_of = $(lastword $(subst _, ,$(1)))
kernel_source = engine/cpu/kernels/$(if $(filter pixels_%,$(1)),pixels,network).c
kernel_flags = $(FLAGS_$(call set_of,$(1))) -DNR_SET_$(call set_of,$(1)) -DNR_TABLE=nr_$(1) \
               -DNR_KERNELS_EXACT=$(if $(filter exact_%,$(1)),1,0)

BASE = $(call objects,base/*.c)
PROTOCOL = $(call objects,protocol/*.c)
ENGINE = $(call objects,engine/*.c $(foreach part,model graph frame cpu probe,engine/$(part)/*.c)) \
         $(KERNELS:%=$(BUILD)/obj/kernels/%.o)
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
FUZZERS = $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/*.c))

.PHONY: all demo test test-programs sanitized fuzzers fuzz bench lint format clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(BUILD)/nr-server $(BUILD)/nr-model

$(BUILD)/nr-server: $(call objects,server/*.c) $(PROTOCOL) $(ENGINE) $(BASE)
	$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/nr-model: $(call objects,engine/cli/*.c) $(ENGINE) $(BASE)
	$(LINK) -o $@ $^ -lcjson -ldl $(LIBRARIES)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(KERNELS:%=$(BUILD)/obj/kernels/%.o): $(BUILD)/obj/kernels/%.o: $$(call kernel_source,$$*) Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(call kernel_flags,$*) -c $< -o $@

# These checks keep a product's sums out of registers, for a 30 times slower frame. AddressSanitizer still checks
# every access.
$(BUILD)/obj/kernels/fast_%.o $(BUILD)/obj/kernels/exact_%.o: EXTRA = $(if $(findstring address,$(VARIANT)), \
    -O2 -fno-sanitize-address-use-after-scope -fno-sanitize=null$(comma)alignment$(comma)pointer-overflow$(comma)object-size)

# Their plain loops count on the vectoriser.
$(BUILD)/obj/kernels/pixels_%.o $(BUILD)/obj/engine/cpu/weights.o: EXTRA = $(if $(VARIANT),,-O3)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

demo:
	@scripts/setup demo
	@+$(SUBMAKE) all
	@scripts/demo $(BUILD)

bench: all
	@$(PYTHON) scripts/bench.py $(BUILD)

# Tests

test:
	@scripts/setup test
	@+$(SUBMAKE) test-programs sanitized fuzzers
	NR_BUILD=$(BUILD) $(PYTHON) -m pytest $(TESTS)

test-programs: all $(UNIT_TESTS)

sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized VARIANT="-O1 $(SANITIZERS)" test-programs

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(call objects,tests/unit/support/*.c) $(PROTOCOL) $(ENGINE) $(BASE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lcmocka $(LIBRARIES)

fuzzers: $(FUZZERS)

FUZZED = base/error.c base/picture.c $(wildcard engine/model/*.c) protocol/input.c protocol/y4m.c protocol/video.c

$(BUILD)/fuzz/%: tests/fuzz/%.c $(FUZZED) $(wildcard tests/fuzz/*.h base/*.h engine/model/*.h protocol/*.h)
	@mkdir -p $(@D)
	$(FUZZ_CC) $(LANGUAGE) $(WARNINGS) -O1 -g -fsanitize=fuzzer $(SANITIZERS) -o $@ $< $(FUZZED) $(LIBRARIES)

fuzz: fuzzers
	$(PYTHON) tests/system/fuzz_seeds.py $(BUILD)/fuzz/corpus
	cd $(BUILD)/fuzz && for target in $(notdir $(FUZZERS)); do \
	    ./$$target -max_total_time=$(FUZZ_SECONDS) -max_len=6000 corpus/$$target || exit; done

# Lint

C_FILES = $(shell find base engine protocol server shaders tests -name '*.[ch]')
PLAIN_SOURCES = $(filter-out engine/cpu/kernels/%,$(filter %.c,$(C_FILES)))
SCRIPTS = .ci/run scripts/setup scripts/demo scripts/quietly
LINTERS = $(BUILD)/linters

lint:
	@scripts/setup lint
	clang-format --dry-run -Werror $(C_FILES)
	shellcheck $(SCRIPTS)
	@+$(SUBMAKE) $(LINTERS)/ready $(PLAIN_SOURCES:%=tidy/%) $(KERNELS:%=tidy-kernel/%)
	$(LINTERS)/bin/ruff check
	$(LINTERS)/bin/ruff format --check
	$(LINTERS)/bin/mypy
	@+$(SUBMAKE) BUILD=$(BUILD)/strict WARNINGS="$(WARNINGS) -Werror" test-programs

tidy/%:
	@scripts/quietly clang-tidy --quiet $* -- $(LANGUAGE) $(WARNINGS)

tidy-kernel/%:
	@scripts/quietly clang-tidy --quiet $(call kernel_source,$*) -- $(LANGUAGE) $(WARNINGS) $(call kernel_flags,$*)

$(LINTERS)/ready: scripts/linters.txt
	$(PYTHON) -m venv $(LINTERS)
	$(LINTERS)/bin/pip install --quiet -r $<
	@touch $@

format: $(LINTERS)/ready
	clang-format -i $(C_FILES)
	$(LINTERS)/bin/ruff format

clean:
	rm -rf $(BUILD)
