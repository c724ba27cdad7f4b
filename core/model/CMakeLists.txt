hornbeam_library(model PUBLIC hornbeam_net hornbeam_tree PRIVATE hwy::hwy_contrib)
