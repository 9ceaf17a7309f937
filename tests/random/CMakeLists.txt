find_package(Python3 REQUIRED COMPONENTS Interpreter)

# 90 seeds give each width, with and without forced spills, ten shaders or more.
add_test(NAME random_shaders
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                 --genvk $<TARGET_FILE:genvk> --count 90)
