# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The libfabric provider, and the programs that test and measure it.

PROVIDERDIR ?= $(LIBDIR)/libfabric

provider := $(O)/lib/libfabric/libxcomm-fi.so
provider_objects := $(call objects_of,lib/libfabric/*.c)
version_parts := $(subst ., ,$(version))

fabric_libs = $(shell $(PKG_CONFIG) --libs libfabric) -pthread

programs: $(provider)

# libfabric's tables fix the parameters of most functions.
$(provider_objects): VERSION
$(provider_objects): cflags += -fPIC -fvisibility=hidden -Wno-unused-parameter \
	-DXCOMM_MAJOR=$(word 1,$(version_parts)) -DXCOMM_MINOR=$(word 2,$(version_parts))
$(provider_objects): cflags += $(call system_cflags,libfabric)
# A message passes through six of its files.
$(provider_objects): cflags += -flto=auto -fno-plt
$(provider): $(provider_objects) $(library)
	@mkdir -p $(@D)
	$(link) -flto=auto -shared -Wl,--no-undefined $(fabric_libs)

install-programs: install-provider
install-provider: $(provider)
	install -D -m 644 -t $(DESTDIR)$(PROVIDERDIR) $(provider)

uninstall-programs: uninstall-provider
uninstall-provider:
	rm -f $(DESTDIR)$(PROVIDERDIR)/$(notdir $(provider))
	$(call remove_if_empty,$(DESTDIR)$(PROVIDERDIR))

# Apart from test-programs, so that only these tests need Open MPI.
fi_test_objects := $(call objects_of,tests/fabric/*.c)
mpi_test_objects := $(call objects_of,tests/fabric/mpi/*.c)
fabric_bench_objects := $(call objects_of,tools/bench/fabric/*.c)

fi_tests := $(patsubst %.o,$(O)/tests/%,$(notdir $(filter %_test.o,$(fi_test_objects))))
fabric_benches := $(patsubst %.o,$(O)/tests/bench-%,$(notdir $(fabric_bench_objects)))

fabric-programs: programs $(fi_tests) $(O)/tests/mpi-cases $(O)/tests/job-ranks $(fabric_benches)
fabric-programs: $(O)/tests/bench-loop $(O)/tests/bench-cost

$(fi_test_objects): cflags += -pthread -Itests/selftests -idirafter $(kselftest_dir)
$(mpi_test_objects) $(fabric_bench_objects): cflags += -pthread $(call system_cflags,ompi-c)

$(fi_tests): $(O)/tests/%: $(O)/obj/tests/fabric/%.o $(O)/obj/tests/fabric/node.o \
		$(support_objects) $(library)
	@mkdir -p $(@D)
	$(link) $(shell $(PKG_CONFIG) --libs $(test_packages)) $(fabric_libs)

# One mock stands for each GPU runtime, and for one that the provider cannot use.
mock_gpu_objects := $(call objects_of,tests/fabric/gpu/*.c)
mock_gpus := $(addprefix $(O)/tests/gpu/,libcuda.so.1 libhsa-runtime64.so.1 libze_loader.so.1 \
	libnrt.so.1)

fabric-programs: $(mock_gpus)
$(O)/tests/fi_hmem_test: $(O)/obj/tests/fabric/device.o

$(mock_gpu_objects): cflags += -fPIC
$(mock_gpus): $(mock_gpu_objects)
	@mkdir -p $(@D)
	$(link) -shared -Wl,-soname,$(@F)

$(O)/tests/mpi-cases: $(mpi_test_objects) $(library)
	@mkdir -p $(@D)
	$(link) $(shell $(PKG_CONFIG) --libs ompi-c) -pthread

$(fabric_benches): $(O)/tests/bench-%: $(O)/obj/tools/bench/fabric/%.o $(library)
	@mkdir -p $(@D)
	$(link) -Wl,--as-needed $(shell $(PKG_CONFIG) --libs ompi-c) $(fabric_libs)

-include $(patsubst %.o,%.d,$(provider_objects) $(fi_test_objects) $(mpi_test_objects) \
	$(fabric_bench_objects) $(mock_gpu_objects))

.PHONY: install-provider uninstall-provider fabric-programs
