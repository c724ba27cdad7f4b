foreach(folder util table tree net model)
  add_subdirectory(${folder})
endforeach()
