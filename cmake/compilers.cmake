# Refuses a compiler that would fail minutes later, with pages of errors.
set(oldest_GNU 11)
set(oldest_Clang 16)
set(oldest_AppleClang 15)

set(oldest "${oldest_${CMAKE_CXX_COMPILER_ID}}")
if(WIN32 OR NOT oldest OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest)
  message(FATAL_ERROR
    "boltzcore needs GCC ${oldest_GNU}, Clang ${oldest_Clang} or Apple Clang ${oldest_AppleClang}, "
    "or a later one, on Linux or macOS. ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} "
    "${CMAKE_CXX_COMPILER_VERSION} on ${CMAKE_SYSTEM_NAME}. Name another in the variable CXX.")
endif()
