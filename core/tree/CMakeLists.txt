hornbeam_library(tree PUBLIC hornbeam_table PRIVATE hwy::hwy hwy::hwy_contrib)
