# make          the programs, in build/. Installs nothing.
# make demo     set up, build, and restore a noisy copy of the sample clip
# make check    set up, and run the quick tests: two minutes at most after an edit
# make test     set up, build, and run every test
# make install [PREFIX=/usr/local] [DESTDIR=]
# make deb | gpu-bundle | gpu-report | arm64 | arm64-all | train | train-interpolation | test-train | test-layer | test-newest | test-arm64 | test-web | masks | test-masks | lint | format | bench | bench-layer | bench-farm | bench-web | quality | fuzz | clean

BUILD ?= build
PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)
CFLAGS ?= -O2 -g
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600

# The goals that install packages build in a make of their own afterwards, on every core. Only that make
# knows which parts can be built.
SUBMAKE = $(MAKE) --no-print-directory $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))
SANITIZERS = -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

# Contraction is off because one differing bit in a feature changes the whole picture.
LANGUAGE = -std=c11 -D_GNU_SOURCE -I. -Iclients/lib -ffp-contract=off -fno-math-errno -fno-trapping-math
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wno-missing-field-initializers
COMPILE = $(CC) $(LANGUAGE) $(BACKEND_FLAGS) $(HOST_INCLUDES) $(WARNINGS) $(CFLAGS) $(VARIANT) $(CPPFLAGS) $(EXTRA) -fPIC -fno-semantic-interposition -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(VARIANT) $(LDFLAGS) -pthread
LIBRARIES = -Wl,--as-needed -lcjson -lzstd -lssl -lcrypto -ldl -lm
VERSION = $(shell sed -n 's/.*NR_VERSION "\(.*\)"/\1/p' base/util.h)

.DEFAULT_GOAL = all

# GPU kernels are the same in every variant of the build, so variants take them from the plain one.
COMMON ?= $(BUILD)
VARIANT_MAKE = $(MAKE) --no-print-directory COMMON=$(COMMON)
include make/cuda.mk make/vulkan.mk make/train.mk make/arm64.mk

comma = ,
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))

# The CPU's kernels are compiled once for each instruction set, and chosen at run time.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
SETS_x86_64 = avx2 avx512
SETS_aarch64 = neon
FLAGS_neon = -march=armv8.2-a+dotprod
FLAGS_avx2 = -mavx2 -mfma -mf16c
FLAGS_avx512 = $(FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
FLAGS_avxvnni = $(FLAGS_avx2)
KERNELS = $(foreach set,portable $(SETS_$(MACHINE)),fast_$(set) exact_$(set) pixels_$(set) convolution_$(set)) \
          $(if $(filter x86_64,$(MACHINE)),fast_avxvnni)
set_of = $(lastword $(subst _, ,$(1)))
kernel_source = engine/cpu/kernels/$(or $(filter pixels convolution,$(subst _, ,$(1))),network).c
kernel_flags = $(FLAGS_$(call set_of,$(1))) -DNR_SET_$(call set_of,$(1)) -DNR_TABLE=nr_$(1) \
               -DNR_KERNELS_EXACT=$(if $(filter exact_%,$(1)),1,0)

BASE = $(call objects,base/*.c)
PROTOCOL = $(call objects,protocol/*.c)
TRANSPORT = $(call objects,protocol/transport/*.c)
MEDIA = $(call objects,media/*.c)
ENGINE_CORE = $(filter-out %/backends.o,$(call objects,engine/*.c $(patsubst %,engine/%/*.c,model model/package families families/* graph frame selftest)))
ENGINE = $(call objects,$(GPU_SOURCES) engine/gpu/*.c engine/backends.c engine/cpu/*.c) $(ENGINE_CORE) \
         $(KERNELS:%=$(BUILD)/obj/kernels/%.o) $(GPU_OBJECTS)
SERVER = $(call objects,server/*.c server/core/*.c server/net/*.c) $(TRANSPORT) $(PROTOCOL) $(MEDIA) $(BASE)
CLIENT = $(call objects,clients/lib/*.c $(patsubst %,base/%.c,error file frame json options picture settings settings_file settings_text text) \
             $(patsubst %,protocol/%.c,message fields names frame_request compression)) $(TRANSPORT)
COMMAND = $(call objects,clients/common/*.c) $(CLIENT) $(MEDIA) $(BASE)
PROGRAMS = $(addprefix $(BUILD)/,nr-server nr-client nr-model) $(EXTRAS)
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
FUZZERS = $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/*.c))

include make/images.mk make/video.mk make/farm.mk make/layer.mk make/web.mk make/masks.mk make/gpu-report.mk

.PHONY: all python-parts demo install deb gpu-bundle check test check-programs test-programs stand-ins sanitized thread-sanitized fuzzers fuzz \
        bench quality lint tidy format clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS) $(SCRIPT_PROGRAMS) $(BUILD)/libnrclient.so.1 $(PLUGINS:%=$(BUILD)/%)
	@for line in $(LEFT_OUT); do echo "$$line" >&2; done

# What the Python package carries.
python-parts: $(BUILD)/nr-server $(BUILD)/libnrclient.so.1

$(BUILD)/nr-server: $(SERVER) $(ENGINE)
	$(LINK) -o $@ $^ -luv -lsystemd $(LIBRARIES)

$(BUILD)/nr-client: $(call objects,clients/cli/*.c) $(COMMAND)
	$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/libnrclient.so.1: $(CLIENT) clients/lib/exports.map
	$(LINK) -shared -Wl,-soname,$(@F),-z,nodelete,--version-script,clients/lib/exports.map -o $@ $(CLIENT) $(LIBRARIES)

$(BUILD)/nr-model: $(call objects,tools/nr-model/*.c) $(ENGINE) $(BASE)
	$(LINK) -o $@ $^ $(LIBRARIES)

# For the training of the built-in interpolation.
$(BUILD)/libnr-examples.so: $(call objects,engine/train/examples.c) $(ENGINE) $(BASE)
	$(LINK) -shared -o $@ $^ $(LIBRARIES)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/obj/engine/model/builtin.o: engine/model/builtin.bin
$(BUILD)/obj/engine/families/flow/refinement.o: engine/families/flow/refinement.bin
$(BUILD)/obj/tools/nr-model/checks.o: $(wildcard tests/data/vectors/*.tsv)

# A toolkit that comes or goes changes the list of backends.
$(BUILD)/obj/engine/backends.o: $(BUILD)/obj/backend-flags
$(BUILD)/obj/backend-flags: FORCE
	@mkdir -p $(@D)
	@echo $(BACKEND_FLAGS) | cmp -s - $@ || echo $(BACKEND_FLAGS) >$@

$(KERNELS:%=$(BUILD)/obj/kernels/%.o): $(BUILD)/obj/kernels/%.o: $$(call kernel_source,$$*) Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(call kernel_flags,$*) -c $< -o $@

# These checks keep a product's sums out of registers, for a 30 times slower frame. AddressSanitizer still checks
# every access.
$(BUILD)/obj/kernels/fast_%.o $(BUILD)/obj/kernels/exact_%.o: EXTRA = $(if $(findstring address,$(VARIANT)), \
    -O2 -fno-sanitize-address-use-after-scope -fno-sanitize=null$(comma)alignment$(comma)pointer-overflow$(comma)object-size)

# ThreadSanitizer is there for the daemon and the pool; checking the arithmetic too would take minutes a frame.
$(BUILD)/obj/kernels/%.o: CPPFLAGS += $(if $(findstring thread,$(VARIANT)),-fno-sanitize=thread)

# Their plain loops count on the vectoriser.
$(BUILD)/obj/kernels/pixels_%.o $(BUILD)/obj/kernels/convolution_%.o $(BUILD)/obj/engine/cpu/weights.o: EXTRA = $(if $(VARIANT),,-O3)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

demo:
	@tools/setup demo $(BUILD)
	@echo "Building. The first time, that takes a few minutes."
	@+$(SUBMAKE) --silent all
	@tools/demo $(BUILD)

bench: all $(BUILD)/tests/nr-server-mock $(BUILD)/tests/serving
	@$(PYTHON) tools/bench.py $(BUILD) $(BESIDE:%=--beside %)
	@+$(MAKE) --no-print-directory bench-web

quality:
	@tools/setup quality $(BUILD)
	@+$(SUBMAKE) all $(BUILD)/tests/flow
	@$(PYTHON) tools/flow.py $(BUILD)
	@$(if $(PICTURES),$(PYTHON) tools/cuts.py $(BUILD) "$(PICTURES)",echo "Stills and cuts are left out: they need PICTURES=folder.")
	@$(PYTHON) tools/still_quality.py $(BUILD) $(if $(PICTURES),"$(PICTURES)") $(MODEL:%=--model %)
	@$(PYTHON) tools/quality.py $(BUILD) $(MODEL:%=--model %)
	@$(PYTHON) tools/interpolation_quality.py $(BUILD)

# Installing

ROOT = $(DESTDIR)$(PREFIX)
FILL_IN = sed -e 's|@PREFIX@|$(PREFIX)|g' -e 's|@SYSCONFDIR@|$(SYSCONFDIR)|g' -e 's|@VERSION@|$(VERSION)|g'
install_text = install -Dm644 /dev/stdin "$(ROOT)/$(1)"
SETTINGS = $(DESTDIR)$(SYSCONFDIR)/nr-server/nr-server.jsonc

install: all
	install -Dm755 -t "$(ROOT)/bin" $(PROGRAMS) $(SCRIPT_PROGRAMS)
	install -Dm644 -t "$(ROOT)/lib" $(BUILD)/libnrclient.so.1
	ln -sf libnrclient.so.1 "$(ROOT)/lib/libnrclient.so"
	install -Dm644 -t "$(ROOT)/include" clients/lib/nrclient.h
	$(FILL_IN) clients/lib/nrclient.pc.in | $(call install_text,lib/pkgconfig/nrclient.pc)
	for plugin in $(PLUGINS); do install -Dm644 $(BUILD)/$$plugin "$(ROOT)/lib/$$plugin" || exit; done
	install -Dm644 -t "$(ROOT)/share/nr-server" clients/mpv/nr-server.lua
	for scope in system user; do \
	    install -Dm644 -t "$(ROOT)/lib/systemd/$$scope" systemd/$$scope/nr-server.socket && \
	    $(FILL_IN) systemd/$$scope/nr-server.service.in | $(call install_text,lib/systemd/$$scope/nr-server.service) || exit; done
	install -Dm644 systemd/sysusers.conf "$(ROOT)/lib/sysusers.d/nr-server.conf"
	packaging/manpage $(BUILD)/nr-server "Neural Rendering frame server" | $(call install_text,share/man/man1/nr-server.1)
	packaging/manpage $(BUILD)/nr-client "send frames to nr-server" | $(call install_text,share/man/man1/nr-client.1)
	packaging/manpage $(BUILD)/nr-model "inspect and test weights" | $(call install_text,share/man/man1/nr-model.1)
	install -Dm644 -t "$(ROOT)/share/doc/nr-server" LICENSE docs/*.md CHANGELOG.md examples/*.c config/nr-server.jsonc
	test -e "$(SETTINGS)" || install -Dm644 config/nr-server.jsonc "$(SETTINGS)"
	$(if $(DESTDIR),,-test "$$(id -u)" != 0 || ldconfig)

deb:
	@tools/setup deb $(BUILD)
	rm -rf $(BUILD)/deb
	@+umask 022 && $(SUBMAKE) install PREFIX=/usr SYSCONFDIR=/etc DESTDIR=$(abspath $(BUILD)/deb)
	packaging/deb $(BUILD)/deb $(VERSION) $(BUILD)

gpu-bundle: $(BUILD)/nr-model
	packaging/gpu-bundle $< $(BUILD)/gpu-bundle

# Tests

# Older sanitizers crash on kernels that randomise 32 bits of an address.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

test:
	@tools/setup test $(BUILD)
	@+$(SUBMAKE) test-programs stand-ins sanitized thread-sanitized fuzzers
	NR_BUILD=$(BUILD) $(FIXED_ADDRESSES) $(PYTHON) -m pytest $(TESTS)

# With no GPU backend, whose kernels take over a minute to compile, and no sanitizer.
CHECKED = $(BUILD)/check

check:
	@tools/setup check $(BUILD)
	@+$(SUBMAKE) --silent BUILD=$(CHECKED) NVCC= GLSLANG= check-programs
	NR_BUILD=$(CHECKED) NR_SANITIZED=$(CHECKED) $(PYTHON) -m pytest -m 'quick and not sanitized' $(TESTS)

check-programs: $(PROGRAMS) $(BUILD)/libnrclient.so.1 $(UNIT_TESTS) $(addprefix $(BUILD)/tests/,nr-server-mock library)

test-programs: all check-programs $(addprefix $(BUILD)/tests/,serving flow $(if $(WITH_CUDA),launches))

stand-ins: $(STAND_INS)

sanitized: $(GPU_KERNELS)
	@+$(VARIANT_MAKE) BUILD=$(BUILD)/sanitized VARIANT="-O1 $(SANITIZERS)" test-programs

thread-sanitized: $(GPU_KERNELS)
	@+$(VARIANT_MAKE) BUILD=$(BUILD)/thread-sanitized VARIANT="-fsanitize=thread" \
	    $(addprefix $(BUILD)/thread-sanitized/,nr-server nr-client tests/nr-server-mock tests/test_pipeline)

$(BUILD)/tests/nr-server-mock: $(SERVER) $(ENGINE_CORE) $(call objects,tests/mock/*.c)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -luv -lsystemd $(LIBRARIES)

# The scheduler's test needs the mock device, and no socket.
$(BUILD)/tests/test_scheduler: $(call objects,tests/unit/test_scheduler.c tests/unit/support/unit.c server/core/*.c tests/mock/*.c) \
                               $(PROTOCOL) $(ENGINE_CORE) $(BASE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -luv -lcmocka $(LIBRARIES)

$(BUILD)/tests/serving: $(call objects,tests/bench/serving.c base/statistics.c) $(CLIENT)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/tests/flow $(BUILD)/tests/launches: $(BUILD)/tests/%: $(BUILD)/obj/tests/bench/%.o $(ENGINE) $(BASE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/tests/library: $(call objects,tests/library/*.c tests/unit/support/unit.c) $(CLIENT)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lcmocka $(LIBRARIES)

$(BUILD)/tests/test_pipeline: $(call objects,tests/unit/test_pipeline.c tests/unit/support/unit.c media/pipeline.c) $(BASE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lcmocka $(LIBRARIES)

$(BUILD)/tests/test_%: $(BUILD)/obj/tests/unit/test_%.o $(call objects,tests/unit/support/*.c) $(PROTOCOL) $(MEDIA) $(ENGINE) $(BASE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lcmocka $(LIBRARIES)

fuzzers: $(FUZZERS)

FUZZED = $(patsubst %,base/%.c,digest error file frame json manifest options pages picture settings settings_text text) \
         $(wildcard $(patsubst %,engine/%/*.c,model model/package families families/* graph)) \
         $(patsubst %,engine/%.c,network frame/pass_list frame/surfaces) \
         $(patsubst %,media/%.c,input y4m video) $(wildcard protocol/*.c)

FUZZ_FLAGS = -O1 -g $(SANITIZERS)

$(BUILD)/fuzz/%: $(BUILD)/obj/fuzz/tests/fuzz/%.o $(FUZZED:%.c=$(BUILD)/obj/fuzz/%.o)
	@mkdir -p $(@D)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES) $(FUZZED_LIBRARIES)

fuzzed = $(patsubst %.c,$(BUILD)/obj/fuzz/%.o,$(wildcard $(1)))

$(BUILD)/fuzz/still: $(call fuzzed,clients/images/*.c base/program.c) $(EXR_SOURCES:%.cc=$(BUILD)/obj/%.o)
$(BUILD)/fuzz/still: FUZZED_LIBRARIES = -Wl,--wrap=nr_size_check $(IMAGE_LIBRARIES) -lstdc++
$(BUILD)/fuzz/mlxdlss: $(call fuzzed,clients/cli/mlxdlss_input.c)
$(BUILD)/fuzz/truncation: $(call fuzzed,clients/video/input/truncation.c)
$(BUILD)/fuzz/truncation: FUZZED_LIBRARIES = -lavformat -lavutil
$(BUILD)/fuzz/video_checkpoint: $(call fuzzed,clients/video/checkpoint.c clients/video/journal.c clients/common/identity.c \
                                  $(patsubst %,media/%.c,cadence descriptor ratio stream_options) base/program.c)
$(BUILD)/fuzz/video_checkpoint: FUZZED_LIBRARIES = -lz

$(BUILD)/obj/fuzz/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(FUZZ_CC) $(LANGUAGE) $(HOST_INCLUDES) $(WARNINGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

fuzz: fuzzers
	$(PYTHON) tests/system/fuzz_seeds.py $(BUILD)/fuzz/corpus
	cd $(BUILD)/fuzz && for target in $(notdir $(FUZZERS)); do \
	    ./$$target -max_total_time=$(FUZZ_SECONDS) -max_len=6000 corpus/$$target || exit; done

# Lint

C_FILES = $(shell find base clients engine examples media protocol server shaders tests tools -path tests/data -prune -false -o \
              -name '*.[ch]' -o -name '*.cc' -o -name '*.cu' -o -name '*.cuh')
PLAIN_SOURCES = $(filter-out engine/cpu/kernels/% $(UNBUILT),$(filter %.c,$(C_FILES)))
SCRIPTS = .ci/run tools/setup tools/demo tools/fetch-radv tools/has-matrices tools/quietly clients/mpv/nr-mpv $(wildcard packaging/*)
LINTERS = $(BUILD)/linters

lint:
	@tools/setup lint $(BUILD)
	clang-format --dry-run -Werror $(C_FILES)
	shellcheck $(SCRIPTS)
	$(PYTHON) tools/check_includes.py
	@+$(SUBMAKE) $(LINTERS)/ready $(TORCH)/ready tidy lint-web
	$(LINTERS)/bin/ruff check
	$(LINTERS)/bin/ruff format --check
	$(LINTERS)/bin/mypy --python-executable $(TORCH)/bin/python
	@+$(SUBMAKE) WARNINGS="$(WARNINGS) -Werror" test-programs

tidy: $(PLAIN_SOURCES:%=tidy/%) $(KERNELS:%=tidy-kernel/%) $(GPU_TIDY) $(IMAGES_TIDY)

tidy/%:
	@tools/quietly clang-tidy --quiet $* -- $(LANGUAGE) $(BACKEND_FLAGS) $(HOST_INCLUDES) $(WARNINGS)

tidy-kernel/%:
	@tools/quietly clang-tidy --quiet $(call kernel_source,$*) -- $(LANGUAGE) $(WARNINGS) $(call kernel_flags,$*)

$(LINTERS)/ready: tools/linters.txt
	$(PYTHON) -m venv $(LINTERS)
	$(LINTERS)/bin/pip install --quiet -r $<
	@touch $@

format: $(LINTERS)/ready
	clang-format -i $(C_FILES)
	$(LINTERS)/bin/ruff format

clean:
	rm -rf $(BUILD)
