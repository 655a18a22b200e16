// The time, for work that has a limit on it.
#pragma once

#include <chrono>

namespace boltz {

// In seconds since some fixed moment.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace boltz
