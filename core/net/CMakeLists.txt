hornbeam_library(net PUBLIC hornbeam_table PRIVATE DNNL::dnnl hwy::hwy)
