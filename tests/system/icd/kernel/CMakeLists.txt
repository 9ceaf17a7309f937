# The driver on other releases of Linux than gensim's default, and under other programs' hangs.

set(gensim $<TARGET_FILE:gensim>)

# The oldest release runs each way to map memory and to place it. The rest run one each.
set(kernel_tests "Sync.*:Waking.*:Addresses.*:MemoryHeap.*:*Imported*:Transfers.*")
foreach(pair hsw-4.14 chv-4.14 skl-4.14 byt-4.19 bdw-5.4 bxt-5.10 skl-6.12)
  string(REPLACE "-" ";--linux;" machine ${pair})
  icd_suite(linux.${pair} ${kernel_tests} ${gensim} --gpu ${machine} --pedantic --)
endforeach()

# Without the parameter for recovery, the kernel goes on to run a context that has hung.
icd_suite(linux.hang "Hang.*" ${gensim} --gpu skl --linux 4.14 --budget 100000 --)
set_tests_properties(icd.linux.hang PROPERTIES PASS_REGULAR_EXPRESSION "PASSED  . 1 test"
                     FAIL_REGULAR_EXPRESSION "FAILED")

foreach(pair hsw-6.1 skl-4.14 skl-6.1)
  string(REPLACE "-" ";--linux;" machine ${pair})
  icd_suite(other_hang.${pair} "OtherHang.Loses*" ${gensim} --gpu ${machine} --other-hang-at 2 --)
  set_tests_properties(icd.other_hang.${pair} PROPERTIES FAIL_REGULAR_EXPRESSION "SKIPPED")
endforeach()
icd_suite(other_hang.hidden "OtherHang.IsNotHidden*" ${gensim} --gpu ivb --other-hang-at 2 --)
set_tests_properties(icd.other_hang.hidden PROPERTIES FAIL_REGULAR_EXPRESSION "SKIPPED")
