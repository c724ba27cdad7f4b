# A program of your own that uses an installed Hornbeam. See docs/install.md.
cmake_minimum_required(VERSION 3.29)
project(TrainOnCluster LANGUAGES CXX)

find_package(hornbeam 0.1 REQUIRED)

add_executable(train_on_cluster train_on_cluster.cc)
target_link_libraries(train_on_cluster PRIVATE hornbeam::client)
