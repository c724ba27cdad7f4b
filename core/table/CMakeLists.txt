find_library(ICONV_LIBRARY iconv REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
hornbeam_library(table
  PUBLIC hornbeam_proto hornbeam_util
  PRIVATE Arrow::arrow_shared Parquet::parquet_shared hwy::hwy_contrib nlohmann_json::nlohmann_json ${ICONV_LIBRARY}
          ${UTF8PROC_LIBRARY})
# At -O2 GCC leaves loops of unknown length scalar, and these run over every cell.
set_source_files_properties(column_storage.cc PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
