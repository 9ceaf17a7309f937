find_package(Python3 REQUIRED COMPONENTS Interpreter)

# 90 seeds give each width, with and without forced spills, ten shaders or more.
add_test(NAME random_shaders
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                 --genvk $<TARGET_FILE:genvk> --count 90)

# On Gen7, these two shuffle 64-bit values and scan doubles.
add_test(NAME random_shaders.hsw
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                 --genvk $<TARGET_FILE:genvk> --gpu hsw --first 1340 --count 1)
add_test(NAME random_shaders.ivb
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                 --genvk $<TARGET_FILE:genvk> --gpu ivb --first 1233 --count 1)
