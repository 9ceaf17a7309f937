genvk_library(genvk_gen_ir genvk_abi fmt::fmt)
