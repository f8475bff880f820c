# The stand-ins, the test programs and the unit tests.

include tests/standin/standin.mk

PROGRAMS := $(BUILD)/tests/programs
CUDA_OBJECTS := $(NVCC_BUILD)/tests/programs
PROGRAM_HEADERS := $(wildcard tests/programs/*.h include/*.h)
# No search path is linked in: the tests choose between the stand-ins and a real driver when they run.
WITH_STANDIN := -L$(STANDIN_OUT) -Wl,-rpath-link,$(STANDIN_OUT)
BUILD_PROGRAM = $(CC) $(CFLAGS) $(LDFLAGS) -O1 -g -Iinclude $(CUDA_FLAGS) $< $(WITH_STANDIN) -pthread -ldl -o $@

C_PROGRAMS := $(addprefix $(PROGRAMS)/,dead_memory decoding exact habits launcher misuse newer partners pauses payloads peers process script server setups spells uploads waste)
$(C_PROGRAMS): $(PROGRAMS)/%: tests/programs/%.c $(PROGRAM_HEADERS) | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -lcuda

CLOCKED_PROGRAMS := $(addprefix $(PROGRAMS)/,spells uploads waste)
$(CLOCKED_PROGRAMS): $(VIRTUAL_CLOCK)
$(CLOCKED_PROGRAMS): WITH_STANDIN += $(VIRTUAL_CLOCK) -Wl,--wrap=pthread_create,--wrap=pthread_join

$(PROGRAMS)/routes: tests/programs/routes.c $(PROGRAM_HEADERS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM)

$(PROGRAMS)/plugin%.so: tests/programs/plugin.c | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -O2 -shared -fPIC -l:libcudart.so.$*

# profiler-CALLS.so calls through its procedure linkage table, or not.
PROFILER_PLUGINS := $(PROGRAMS)/profiler-plt.so $(PROGRAMS)/profiler-no-plt.so
$(PROFILER_PLUGINS): $(PROGRAMS)/profiler-%.so: tests/programs/profiler_plugin.c | $(STANDIN_LIBS)
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -shared -fPIC -f$* -lcupti

# chevrons-OPTIMIZATION-RUNTIME. The runtime `nvidia` is the real static one, which needs a GPU.
CHEVRONS := $(foreach level,O0 O2,$(addprefix $(PROGRAMS)/chevrons-$(level)-,shared static nvidia))
RUNTIME_shared := -lcudart
RUNTIME_static := -l:libcudart_static.a
RUNTIME_nvidia := $(CUDA_LIB)/libcudart_static.a -lrt
# Machine code for every GPU, since a driver older than the toolkit cannot compile its PTX.
COMPILE_CUDA = $(NVCC) -ccbin $(CXX) -arch=all-major -Wno-deprecated-gpu-targets -g -c
LINK_WITH_RUNTIME = mkdir -p $(@D) && \
	$(CXX) $(LDFLAGS) $< $(WITH_STANDIN) $(RUNTIME_$(lastword $(subst -, ,$(@F)))) -pthread -ldl -o $@

$(CUDA_OBJECTS)/chevrons-%.o: tests/programs/chevrons.cu $(PROGRAM_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE_CUDA) -$* $< -o $@

$(filter $(PROGRAMS)/chevrons-O0-%,$(CHEVRONS)): $(CUDA_OBJECTS)/chevrons-O0.o $(STANDIN_LIBS)
	$(LINK_WITH_RUNTIME) -lcuda
$(filter $(PROGRAMS)/chevrons-O2-%,$(CHEVRONS)): $(CUDA_OBJECTS)/chevrons-O2.o $(STANDIN_LIBS)
	$(LINK_WITH_RUNTIME) -lcuda

$(PROGRAMS)/libkernel_counter.so: tests/gpu/kernel_counter.c
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -shared -fPIC

TEST_PROGRAMS := $(C_PROGRAMS) $(CHEVRONS) $(PROFILER_PLUGINS) \
	$(addprefix $(PROGRAMS)/,routes plugin12.so plugin13.so libkernel_counter.so)

# Each adds its own to TEST_PROGRAMS.
include $(wildcard tests/programs/*.mk) tests/bench/bench.mk tests/sass/sass.mk

.PHONY: test-programs
test-programs: all $(STANDIN_LIBS) $(TEST_PROGRAMS)

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/unit/%,$(wildcard tests/unit/test_*.c))
$(BUILD)/tests/unit/%: tests/unit/%.c tests/unit/unit.h $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Isrc $< $(filter %.o,$^) -lcmocka $(TOOL_LIBS) -o $@

$(BUILD)/tests/unit/test_footprints: $(call objects,src/shim/modes/exact/extents.c) $(DEVICE_HEADERS)
$(BUILD)/tests/unit/test_stack_memo: $(call objects,src/shim/stacks/stack_memo.c src/shim/core/image.c)
$(BUILD)/tests/unit/test_code_scan: $(call objects,src/shim/modes/exact/code_scan.c) \
	$(patsubst %,$(BUILD)/tests/unit/instructions-sm_%.cubin,75 80 89 90 100 120)
$(NVCC_BUILD)/tests/unit/instructions-%.cubin: tests/programs/instructions.cu
	@mkdir -p $(@D)
	$(NVCC) -ccbin $(CXX) -arch=$* --cubin $< -o $@
ifneq ($(NVCC_BUILD),$(BUILD))
# The test looks for them beside itself.
.PRECIOUS: $(NVCC_BUILD)/tests/unit/instructions-%.cubin
$(BUILD)/tests/unit/%.cubin: $(NVCC_BUILD)/tests/unit/%.cubin
	install -D -m 644 $< $@
endif

LISTERS := $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/*_lister.c tests/sass/*_lister.c))
$(LISTERS): $(BUILD)/tests/%: tests/%.c $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Isrc $^ $(TOOL_LIBS) -o $@

pytest_with = $(call python_with,$(1)) -B -m pytest \
	--build=$(BUILD) $(PYTEST_FLAGS)
# Tests often wait for a disk or another process, so there are more workers than cores.
TEST_WORKERS ?= $(shell expr `nproc` + 2)
parallel_pytest = $(call pytest_with,xdist; import $(1)) -n $(TEST_WORKERS) --dist loadgroup
MODULES := pytest, jsonschema, selenium, yaml

QUICK_TESTS := $(patsubst %,tests/e2e/test_%.py,savings ordering rules setups format dead_memory habits) \
	$(patsubst %,'tests/e2e/test_random_programs.py::test_%_of_the_oracle[0]',model_finds_the_races dot_has_the_order) \
	tests/tooling

.PHONY: build-check build-tests run-check run-tests run-gpu-tests
build-check: all $(STANDIN_LIBS) $(C_PROGRAMS) $(addprefix $(PROGRAMS)/,ordering routes plugin13.so) \
	$(filter $(PROGRAMS)/chevrons-O0-%,$(CHEVRONS))

run-check: build-check $(UNIT_TESTS) $(LISTERS)
	$(PYTHON) -B scripts/check_includes.py
	set -e; for test in $(UNIT_TESTS); do $$test; done
	$(call parallel_pytest,pytest) --no-sleep $(QUICK_TESTS)

build-tests: test-programs $(BUILD)/demo/demo-nvidia $(BUILD)/demo/demo-static $(UNIT_TESTS) $(STANDIN_TEST) $(LISTERS)

run-tests: build-tests
	set -e; for test in $(STANDIN_TEST) $(UNIT_TESTS); do $$test; done
	$(call parallel_pytest,$(MODULES))

# One at a time: processes that share a GPU slow each other.
run-gpu-tests: test-programs $(LISTERS)
	$(call pytest_with,pytest) --gpu
