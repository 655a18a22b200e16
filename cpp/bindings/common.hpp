// What every binding needs: checked array views, and a way to run without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <chrono>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/matrix.hpp"
#include "core/parallel.hpp"

namespace boltz {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

inline void require(bool condition, const std::string& message) {
  if (!condition) throw std::invalid_argument(message);
}

// The array itself, never a copy, if it is C-ordered with this type and shape (-1 allows any
// size). Models can come from files or be edited by hand, so no binding trusts a shape.
template <class T>
Array<T> checked(py::handle object, const char* name, std::initializer_list<py::ssize_t> shape) {
  bool valid = py::isinstance<Array<T>>(object);
  const auto array = py::reinterpret_borrow<Array<T>>(object);
  valid = valid && array.ndim() == py::ssize_t(shape.size());
  std::string wanted;
  int axis = 0;
  for (py::ssize_t size : shape) {
    valid = valid && (size < 0 || array.shape(axis) == size);
    wanted += (axis++ ? ", " : "") + (size < 0 ? "any" : std::to_string(size));
  }
  if (valid) return array;
  throw std::invalid_argument(std::string(name) + " must be a C-ordered " +
                              std::string(py::str(py::dtype::of<T>())) + " array of shape (" +
                              wanted + ")");
}

// Hands a vector's memory to NumPy.
template <class T>
Array<T> to_array(std::vector<T>&& values) {
  auto* owner = new std::vector<T>(std::move(values));
  const py::capsule base(owner, [](void* p) { delete static_cast<std::vector<T>*>(p); });
  return Array<T>(py::ssize_t(owner->size()), owner->data(), base);
}

// Releases the GIL while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    if (state_) retake();
  }

  // If `body` throws, the GIL stays held.
  void with_gil(auto body) {
    retake();
    body();
    state_ = PyEval_SaveThread();
  }

 private:
  // At its exit, Python ends a daemon thread that asks for the GIL by unwinding it, which would
  // abort the process. So such a thread waits here instead.
  void retake() {
    try {
      if (Py_IsInitialized() || began_at_exit_) {
        return PyEval_RestoreThread(std::exchange(state_, nullptr));
      }
    } catch (...) {  // the exit began while it was asking
    }
    for (;;) pause();
  }

  const bool began_at_exit_ = !Py_IsInitialized();  // as in the main thread's __del__
  PyThreadState* state_;
};

// Runs kernel(context) with the GIL released. Polling the context answers Ctrl-C, and moves any
// progress bar.
template <class Kernel>
auto run(int n_threads, Kernel&& kernel) {
  using Clock = std::chrono::steady_clock;
  require(n_threads >= 1, "n_threads must be at least 1");
  WithoutGil released;
  const auto on_poll = [&released, last = Clock::now()](double share_done) mutable {
    if (Clock::now() - last < std::chrono::milliseconds(100)) return;
    released.with_gil([&] {
      if (PyErr_CheckSignals()) throw py::error_already_set();
      if (share_done > 0) py::module_::import("boltzcore._progress").attr("report")(share_done);
    });
    last = Clock::now();
  };
  return kernel(Context{n_threads, on_poll});
}

}  // namespace boltz
