add_test(NAME structure
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_structure.py)

# A family that leaves its traits unstated must stop the build, and a stated one must not.
foreach(family Broxton Unstated)
  add_test(NAME structure.traits_of_${family}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}
                   -DFAMILY=k${family} ${CMAKE_CURRENT_SOURCE_DIR}/new_family.cpp)
endforeach()
set_tests_properties(structure.traits_of_Unstated PROPERTIES
                     PASS_REGULAR_EXPRESSION "error.*must state each trait exactly once")
