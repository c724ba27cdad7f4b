# hornbeam_proto holds the messages, hornbeam_grpc the service stubs.
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} hornbeam/v1/*.proto)
list(TRANSFORM protos PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)

foreach(proto ${protos})
  string(REPLACE .proto "" stem ${CMAKE_CURRENT_BINARY_DIR}/${proto})
  list(APPEND messages ${stem}.pb.cc ${stem}.pb.h)
  if(proto MATCHES "/(trainer|cluster).proto")
    list(APPEND stubs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
  endif()
endforeach()

add_custom_command(
  OUTPUT ${messages} ${stubs}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${paths}
  DEPENDS ${paths})
add_custom_target(hornbeam_protoc DEPENDS ${messages} ${stubs})
add_dependencies(hornbeam_generated hornbeam_protoc)

hornbeam_library(proto PUBLIC protobuf::libprotobuf)
target_sources(hornbeam_proto PRIVATE ${messages})
add_dependencies(hornbeam_proto hornbeam_protoc)

hornbeam_library(grpc HEADERS grpc PUBLIC hornbeam_proto gRPC::grpc++)
target_sources(hornbeam_grpc PRIVATE ${stubs})

foreach(target hornbeam_proto hornbeam_grpc)
  target_compile_options(${target} PRIVATE -w)
endforeach()
