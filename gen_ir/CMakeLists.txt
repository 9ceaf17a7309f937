genvk_library(genvk_gen_ir fmt::fmt)
