cmake_minimum_required(VERSION 3.13)
project(chat LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 11)

find_package(tokenloom 0.1 REQUIRED)

add_executable(chat chat.cpp)
target_link_libraries(chat PRIVATE tokenloom::tokenloom)

add_executable(chat-static chat.cpp)
target_link_libraries(chat-static PRIVATE tokenloom::static)
