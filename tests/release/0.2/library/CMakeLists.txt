cmake_minimum_required(VERSION 3.21)
project(cordon-example LANGUAGES CXX)

find_package(cordon 0.2 REQUIRED)

add_executable(confine confine.cpp)
target_link_libraries(confine PRIVATE cordon::sandbox)
