tutti_layer(op USES datatype
            SOURCES kernel.cpp operation.cpp reducer.cpp scalar_kernels.cpp substitute_type.cpp)

# A fused multiply-add rounds once, so results would depend on the processor. GCC's own vectoriser
# fuses complex products even when told not to.
set(exact_arithmetic -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize)
target_compile_options(tutti_op PRIVATE ${exact_arithmetic})

# Only Highway's headers are used: its library would load libstdc++.so into every rank.
find_package(hwy REQUIRED)
get_target_property(highway_headers hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)

# Compiles vector_kernels.cpp into find_NAME_kernel; further arguments are macro definitions.
function(tutti_vector_kernels name)
  add_library(tutti_op_${name} OBJECT vector_kernels.cpp)
  target_link_libraries(tutti_op_${name} PRIVATE tutti_datatype)
  target_include_directories(tutti_op_${name} SYSTEM PRIVATE ${highway_headers})
  target_compile_options(tutti_op_${name} PRIVATE ${exact_arithmetic})
  # The disabled extensions are of no use here, and each would need its own check at run time.
  target_compile_definitions(tutti_op_${name} PRIVATE TUTTI_FIND_KERNEL=find_${name}_kernel
                             HWY_COMPILE_ONLY_STATIC HWY_DISABLE_BMI2_FMA HWY_DISABLE_F16C
                             HWY_DISABLE_PCLMUL_AES ${ARGN})
  target_sources(tutti_op PRIVATE $<TARGET_OBJECTS:tutti_op_${name}>)
endfunction()

tutti_vector_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  tutti_vector_kernels(avx2 HWY_BASELINE_TARGETS=HWY_AVX2)
  tutti_vector_kernels(avx512 HWY_BASELINE_TARGETS=HWY_AVX3)
endif()
