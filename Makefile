# make            build build/bin/cuaudit and build/lib/libcuaudit.so
# make demo       audit a small buggy program, on the GPU if there is one
# make tutorial   prepare build/tutorial for docs/tutorial.md
# make check      run the quick tests: units, ordering, rules, fixtures and one batch of the oracle
# make test       run the tests that need no GPU
# make test-gpu   run the tests that need one
# make bench      measure the overhead on the GPU, and the tool's own speed
# make docs       write docs/rules from the rules' own text
# make lint       check format and warnings, then test-sanitized; tests/hardening.mk has that, test-threads and fuzz
# make install    copy it all under PREFIX; packaging/packaging.mk also has uninstall, dist, wheel and test-install
#
# All but plain `make` and `make install` first install what they lack; see scripts/setup.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= python3
# Setup installs modules for Debian's Python, which need not be the first on the path.
python_with = $(if $(shell $(PYTHON) -c 'import $(1)' 2>/dev/null && echo found),$(PYTHON),/usr/bin/python3)
CUDA_INCLUDE := $(shell scripts/find-cuda include)
CUPTI_INCLUDE := $(shell scripts/find-cuda cupti)
SANITIZER_INCLUDE := $(shell scripts/find-cuda sanitizer)
CUDA_LIB := $(shell scripts/find-cuda lib)
NVCC := $(shell scripts/find-cuda nvcc)

GENERATED := $(BUILD)/generated
# What nvcc makes does not depend on CC or CFLAGS, so a second build with the same toolkit takes it from the first.
NVCC_BUILD ?= $(BUILD)
FATBINS := $(NVCC_BUILD)/generated
second_build = BUILD=$(BUILD)/$(1) NVCC_BUILD=$(NVCC_BUILD)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wno-missing-field-initializers -Wno-format-nonliteral
LANGUAGE := -std=gnu11 -D_GNU_SOURCE
CUDA_FLAGS = -isystem $(CUDA_INCLUDE) -isystem $(CUPTI_INCLUDE) -isystem $(SANITIZER_INCLUDE) -I$(GENERATED)
override CFLAGS += $(LANGUAGE) $(WARNINGS)
COMPILE = $(CC) $(CPPFLAGS) $(CFLAGS) -Isrc -Iinclude -Wa,-I$(FATBINS) -fPIC -fvisibility=hidden -ffunction-sections -MMD -MP -c $< -o $@

TOOL := $(BUILD)/bin/cuaudit
SHIM := $(BUILD)/lib/libcuaudit.so
# libunwind has no position-independent archive, so it travels beside the shim.
BUNDLED := $(addprefix $(BUILD)/lib/cuaudit/,libunwind.so.8 liblzma.so.5)

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))
SHARED_SOURCES := $(patsubst %,src/base/%.c,cupti_path hash machine paths sanitizer_path units) $(wildcard src/cuda/*.c) \
	src/cubin/elf_file.c src/spool/folder.c src/spool/notice.c src/spool/presence.c src/spool/writer.c
# The folder is among them, so that removing a table is a change too.
LIBRARY_TABLES := src/shim/libs $(wildcard src/shim/libs/*.table)
# Only these depend on the tables, so a shim with other tables needs only a folder of its own for them.
library_objects = $(1)/library_wrappers.o $(1)/stubs.o
COMMON_SHIM_OBJECTS := $(call objects,$(shell find src/shim -name "*.c") $(SHARED_SOURCES)) \
	$(GENERATED)/api_table.o $(GENERATED)/driver_wrappers.o
SHIM_OBJECTS := $(COMMON_SHIM_OBJECTS) $(call library_objects,$(GENERATED))
CORE_OBJECTS := $(call objects,$(shell find src -name "*.c" -not -path "src/shim/*" -not -path "src/cli/*"))
CLI_OBJECTS := $(call objects,$(wildcard src/cli/*.c src/cli/commands/*.c))
# Static, so that the tool runs on a GPU host that has none of them.
TOOL_LIBS := -Wl,-Bstatic -lsqlite3 -ldw -lelf -liberty -ljansson -lz -llzma -lbz2 -lzstd -llz4 -Wl,-Bdynamic -lm -ldl -pthread
SHIM_LIBS := -Wl,-Bstatic -liberty -Wl,-Bdynamic -ldl -pthread
SHIM_FLAGS := -shared -Wl,-soname,$(notdir $(SHIM)),-z,nodelete,-z,now,-Bsymbolic,--exclude-libs,ALL
LINK_SHIM = $(CC) $(CFLAGS) $(LDFLAGS) $(SHIM_FLAGS) -Wl,--version-script=$(GENERATED)/versions.map,-T,src/shim/hot_code.ld \
	$^ $(SHIM_LIBS) -o $@

.PHONY: all fatbins docs clean check-cuda
.DELETE_ON_ERROR:
all: $(TOOL) $(SHIM) $(BUNDLED)

check-cuda:
	@test -n '$(SANITIZER_INCLUDE)' || \
		{ echo 'The CUDA or Sanitizer API headers were not found. Run `make setup`, or set CUDA_HOME.' >&2; exit 1; }

$(TOOL): $(CLI_OBJECTS) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(TOOL_LIBS) -o $@

$(SHIM): $(SHIM_OBJECTS)
	@mkdir -p $(@D)
	$(LINK_SHIM)

$(BUNDLED):
	@mkdir -p $(@D)
	cp -L "$(if $(BUNDLED_FROM),$(BUNDLED_FROM)/$(@F),$$($(CC) -print-file-name=$(@F)))" $@

$(GENERATED)/api_ids.h: $(wildcard scripts/*.py $(CUDA_INCLUDE)/cuda.h) src/shim/driver/api.table | check-cuda
	$(PYTHON) -B scripts/generate_api.py --cc '$(CC)' $(CUDA_INCLUDE) '$(CUDA_LIB)' src/shim/driver/api.table $(GENERATED)

$(GENERATED)/api_table.c $(GENERATED)/driver_wrappers.c: $(GENERATED)/api_ids.h ;

$(GENERATED)/library_wrappers.c: $(LIBRARY_TABLES)

%/library_wrappers.c: scripts/generate_libraries.py scripts/library_table.py
	$(PYTHON) -B $< $(@D) $(filter %.table,$^)

%/library_wrappers.o: %/library_wrappers.c $(GENERATED)/api_ids.h
	$(COMPILE) $(CUDA_FLAGS) -iquote . -g1

%/stubs.o: src/shim/core/stubs.S %/library_wrappers.c $(GENERATED)/api_ids.h
	$(COMPILE) -I$(@D) $(CUDA_FLAGS)

$(GENERATED)/api_table.o $(GENERATED)/driver_wrappers.o: %.o: %.c
	$(COMPILE) $(CUDA_FLAGS) -g1

$(BUILD)/obj/src/shim/%.o: src/shim/%.c $(GENERATED)/api_ids.h
	@mkdir -p $(@D)
	$(COMPILE) $(CUDA_FLAGS)

$(BUILD)/obj/src/probe/%.o: src/probe/%.c | check-cuda
	@mkdir -p $(@D)
	$(COMPILE) $(CUDA_FLAGS)

$(BUILD)/obj/src/%.o: src/%.c
	@mkdir -p $(@D)
	$(COMPILE)

# The Sanitizer API takes a patch only as machine code for the very GPU. The harvest kernel also carries PTX.
DEVICE_FLAGS_patches := --compile-as-tools-patch -arch=all
DEVICE_FLAGS_harvest := -arch=all-major
DEVICE_HEADERS := $(wildcard src/shim/modes/exact/device/*.h)
$(FATBINS)/%.fatbin: src/shim/modes/exact/device/%.cu $(DEVICE_HEADERS) | check-cuda
	@mkdir -p $(@D)
	$(NVCC) -ccbin $(CXX) -std=c++20 -Wno-deprecated-gpu-targets -isystem $(SANITIZER_INCLUDE) $(DEVICE_FLAGS_$*) \
		--fatbin $< -o $@

$(BUILD)/obj/src/shim/modes/exact/sanitizer.o: $(FATBINS)/patches.fatbin $(FATBINS)/harvest.fatbin

# Machine code for each generation, and PTX for later ones. The stand-in driver reads the PTX, so it stays plain text.
$(FATBINS)/probe.fatbin: src/probe/kernels.cu src/probe/kernels.h | check-cuda
	@mkdir -p $(@D)
	$(NVCC) -ccbin $(CXX) -Wno-deprecated-gpu-targets -arch=all-major --no-compress --fatbin $< -o $@

$(BUILD)/obj/src/probe/gpu.o: $(FATBINS)/probe.fatbin

fatbins: $(patsubst %,$(FATBINS)/%.fatbin,patches harvest probe)

# stb_ds shifts a byte into the sign bit as it hashes, which GCC and Clang define, and has a `char[8]` of any length.
$(BUILD)/obj/src/base/memory.o: override CFLAGS += -fno-sanitize=shift-base,bounds

$(GENERATED)/viewer.html: scripts/bundle_viewer.py $(filter-out viewer/node_modules%,$(wildcard viewer/* viewer/*/*))
	@mkdir -p $(@D)
	$(PYTHON) -B $< viewer $@

$(BUILD)/obj/src/report/html.o: $(GENERATED)/viewer.html
$(BUILD)/obj/src/report/html.o: override CPPFLAGS += -I$(GENERATED)

$(BUILD)/obj/src/trace/format.o: $(wildcard src/trace/*.sql)

docs: $(TOOL)
	rm -f docs/rules/*.md
	mkdir -p docs/rules
	$(TOOL) explain --format markdown >docs/rules/README.md
	for rule in $$($(TOOL) introspect | $(PYTHON) -c 'import json, sys; print(*json.load(sys.stdin)["rules"])'); do \
		$(TOOL) explain $$rule --format markdown >docs/rules/$$rule.md || exit; done

clean:
	rm -rf $(BUILD)

# Each starts a second make, which finds the toolkit that the set-up may have just installed.
AGAIN = $(MAKE) --no-print-directory $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))
.PHONY: setup demo tutorial check test test-gpu lint run-demo run-tutorial run-lint
setup:
	@scripts/setup build
demo tutorial:
	@scripts/setup build
	@test -x $(TOOL) || echo 'Building cuaudit, which takes a few minutes the first time.'
	@+$(AGAIN) -s run-$@
check:
	@scripts/setup build check
	@+$(AGAIN) -s run-check
test:
	@scripts/setup build test
	@+$(AGAIN) -s run-tests
test-gpu:
	@scripts/setup build test
	@+$(AGAIN) -s run-gpu-tests
lint:
	@scripts/setup build test lint
	@+$(AGAIN) -s run-lint

include tests/tests.mk
include packaging/packaging.mk
include tests/hardening.mk

# The demo is linked twice: with NVIDIA's runtime for a GPU, and with the stand-in's for a machine without one.
$(NVCC_BUILD)/demo/demo.o: examples/demo.cu
	@mkdir -p $(@D)
	$(COMPILE_CUDA) $< -o $@

$(BUILD)/demo/demo-nvidia $(BUILD)/demo/demo-static: $(NVCC_BUILD)/demo/demo.o $(STANDIN_LIBS)
	$(LINK_WITH_RUNTIME)

run-demo: all $(BUILD)/demo/demo-nvidia $(BUILD)/demo/demo-static
	scripts/demo $(BUILD)

run-tutorial: all $(STANDIN_LIBS)
	scripts/tutorial $(BUILD) $(BUILD)/tutorial

.PHONY: run-linters build-early
run-linters: $(GENERATED)/api_ids.h
	scripts/lint $(LANGUAGE) -Isrc -Iinclude $(CUDA_FLAGS) $(MPI_FLAGS) -DIMAGES='""'

run-lint: run-linters build-checked
	$(MAKE) run-sanitized-tests

# What CI can build after `make setup`, while the packages for the tests are still being installed.
build-early: build-check
	$(MAKE) $(CHECKED) all

-include $(shell find $(BUILD)/obj $(GENERATED) -name "*.d" 2>/dev/null)
