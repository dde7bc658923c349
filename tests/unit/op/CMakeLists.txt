tutti_unit_test(op SOURCES reducer_test.cpp USES tutti_op)
# The model must round as the kernels do.
target_compile_options(unit_op PRIVATE -ffp-contract=off)
