find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME mutations.apply COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py --check)
add_test(NAME mutations.switches COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py
         --switches --build ${PROJECT_BINARY_DIR})

set(faulty_hardware Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/faulty_hardware.py
                    --build ${PROJECT_BINARY_DIR})
if(CMAKE_EXPORT_COMPILE_COMMANDS AND CMAKE_GENERATOR STREQUAL Ninja)
  add_test(NAME mutations.hardware COMMAND ${faulty_hardware})
  add_test(NAME mutations.hardware.all_steps CONFIGURATIONS long
           COMMAND ${faulty_hardware} --all-steps)
else()
  skipped_test(mutations.hardware "it needs Ninja and compile_commands.json, as the presets give")
endif()
