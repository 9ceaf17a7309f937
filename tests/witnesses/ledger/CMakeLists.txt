find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(list_forms forms.cpp list_forms.cpp)
target_link_libraries(list_forms PRIVATE genvk_hardware fmt::fmt)
set_target_properties(list_forms PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

foreach(gpu ivb hsw bdw chv skl bxt)
  add_test(NAME ledger.${gpu} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/ledger.py
           --build ${PROJECT_BINARY_DIR} --gpu ${gpu} --quiet)
endforeach()

# A pass that starts to emit a common form which no other driver does must show here.
add_test(NAME ledger.whole_forms COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/shares.py
         --build ${PROJECT_BINARY_DIR} --least 90 --gpu hsw skl)
