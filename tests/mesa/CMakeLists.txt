# Mesa's drivers work on silicon, so they must compute right answers on each simulated GPU.
set(manifests /usr/share/vulkan/icd.d)
set(anv ${manifests}/intel_icd.x86_64.json)
set(hasvk ${manifests}/intel_hasvk_icd.x86_64.json)
set(cases ${PROJECT_SOURCE_DIR}/tests/cases)

if(NOT EXISTS ${anv} OR NOT EXISTS ${hasvk})
  add_test(NAME mesa COMMAND ${CMAKE_COMMAND} -E echo "Skipped: mesa-vulkan-drivers is not installed")
  set_tests_properties(mesa PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
  return()
endif()

# The cases that hasvk 22.3 gets wrong, with the fault that each gives. It checks both limits only
# in debug builds.
# A jump of over 256 KiB wraps round in Gen7's 16-bit field.
set(field_long_branch_distance_gpus ivb byt hsw)
set(field_long_branch_distance_fault "the kernel runs to byte -?[0-9]+, outside its object")
# It needs more than the 12 KiB of scratch space that a thread can have.
set(gen_big_private_array_gpus ivb byt)
set(gen_big_private_array_fault "scratch size code [0-9]+ is reserved")

function(mesa_test name gpu driver)
  add_test(NAME mesa.${gpu}.${name}
           COMMAND gensim --gpu ${gpu} -- $<TARGET_FILE:genvk> run --driver ${driver} ${ARGN})
  set_tests_properties(mesa.${gpu}.${name} PROPERTIES TIMEOUT 300
                       ENVIRONMENT MESA_SHADER_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR})
endfunction()

function(mesa_tests driver)
  file(GLOB bench CONFIGURE_DEPENDS ${cases}/bench/*.amber)
  foreach(gpu ${ARGN})
    file(GLOB traps CONFIGURE_DEPENDS ${cases}/traps/*.amber)
    foreach(case field_long_branch_distance gen_big_private_array)
      if(gpu IN_LIST ${case}_gpus)
        list(REMOVE_ITEM traps ${cases}/traps/${case}.amber)
        mesa_test(fails_${case} ${gpu} ${driver} ${cases}/traps/${case}.amber)
        set_tests_properties(mesa.${gpu}.fails_${case} PROPERTIES
                             PASS_REGULAR_EXPRESSION "${${case}_fault}")
      endif()
    endforeach()
    mesa_test(bench ${gpu} ${driver} ${bench})
    mesa_test(traps ${gpu} ${driver} ${traps})
  endforeach()
endfunction()

mesa_tests(${hasvk} ivb byt hsw bdw chv)
mesa_tests(${anv} skl bxt)
