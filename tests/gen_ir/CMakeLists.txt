genvk_test(gen_ir_tests genvk_gen_ir)
# The random shaders spend their time in the interpreter.
set_source_files_properties(interpreter.cpp PROPERTIES COMPILE_OPTIONS -O1)
