# Cross builds for 64-bit Arm: nr-model with no GPU backend, or everything. On an Arm machine, plain make is enough.

ARM64 = $(BUILD)/arm64
ARM64_CC ?= aarch64-linux-gnu-gcc
ARM64_CXX ?= aarch64-linux-gnu-g++
ARM64_PREFIX = $(abspath $(BUILD)/arm64-libraries)
ARM64_LIBRARIES = $(ARM64_PREFIX)/usr/lib/aarch64-linux-gnu
ARM64_HEADERS = $(ARM64_PREFIX)/usr/include/aarch64-linux-gnu
ARM64_INCLUDES = -isystem $(ARM64_HEADERS) -isystem $(ARM64_HEADERS)/openblas-pthread -idirafter $(ARM64_PREFIX)/usr/include
ARM64_TESTS = test_kernels test_rows

# The programs name their loader and libraries by their paths here, so qemu-aarch64 needs no flags.
ARM64_LOADER = $(realpath $(shell $(ARM64_CC) -print-file-name=ld-linux-aarch64.so.1))
ARM64_PATHS = $(dir $(ARM64_LOADER)) $(ARM64_PREFIX)/lib/aarch64-linux-gnu $(ARM64_LIBRARIES) \
              $(addprefix $(ARM64_LIBRARIES)/,openblas-pthread pulseaudio)
ARM64_LINK = -L$(ARM64_LIBRARIES) -Wl,--dynamic-linker=$(ARM64_LOADER),--disable-new-dtags \
             $(ARM64_PATHS:%=-Wl,-rpath,%)
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR=$(ARM64_PREFIX) \
             PKG_CONFIG_LIBDIR=$(ARM64_LIBRARIES)/pkgconfig:$(ARM64_PREFIX)/usr/share/pkgconfig \
             $(VARIANT_MAKE) BUILD=$(ARM64) CC=$(ARM64_CC) CXX=$(ARM64_CXX) LDFLAGS="$(ARM64_LINK)" \
             CPPFLAGS="$(ARM64_INCLUDES)"

.PHONY: arm64 arm64-all arm64-programs arm64-all-programs test-arm64

arm64 arm64-all:
	@tools/setup $@ $(BUILD)
	@+$(SUBMAKE) $@-programs

arm64-programs:
	@+$(ARM64_MAKE) NVCC= GLSLANG= $(ARM64)/nr-model

arm64-all-programs:
	@+$(ARM64_MAKE) all $(ARM64_TESTS:%=$(ARM64)/tests/%)

test-arm64: arm64-all
	@tools/setup check $(BUILD)
	@+$(SUBMAKE) $(PROGRAMS)
	NR_BUILD=$(BUILD) $(PYTHON) -m pytest tests/system/emulated_arm64.py $(TESTS)
