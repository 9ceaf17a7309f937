genvk_test(toolchain_test genvk_toolchain Threads::Threads)
