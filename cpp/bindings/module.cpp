#include "bindings/common.hpp"
#include "core/simd.hpp"

namespace boltz {

void bind_encoder(py::module_ module);
void bind_matrix(py::module_ module);
void bind_infer(py::module_ module);
void bind_ranking(py::module_ module);
void bind_statistics(py::module_ module);
void bind_train(py::module_ module);
void bind_memory(py::module_ module);
void bind_pairwise(py::module_ module);
namespace boltzmann {
void bind(py::module_ module);
}

namespace {

// Python asks the baseline module before it imports any other.
py::list instruction_sets() {
  py::list names;
  names.append("baseline");
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return names;
  names.append("avx2");
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    names.append("avx512");
#endif
  return names;
}

void bind_system(py::module_ module) {
  module.attr("vector_bits") = 32 * kLanes;
  module.attr("padding") = kPadding;
#if defined(__clang__)
  module.attr("compiler") = __VERSION__;
#else
  module.attr("compiler") = "GCC " __VERSION__;
#endif
  module.def("instruction_sets", &instruction_sets);
  module.def("max_threads", &max_threads);
}

}  // namespace
}  // namespace boltz

PYBIND11_MODULE(BOLTZCORE_MODULE, module) {
  boltz::bind_system(module.def_submodule("system"));
  boltz::bind_matrix(module.def_submodule("matrix"));
  boltz::bind_infer(module.def_submodule("infer"));
  boltz::bind_ranking(module.def_submodule("ranking"));
  boltz::bind_statistics(module.def_submodule("statistics"));
  boltz::bind_train(module.def_submodule("train"));
  boltz::bind_memory(module.def_submodule("memory"));
  boltz::bind_pairwise(module.def_submodule("pairwise"));
  boltz::boltzmann::bind(module.def_submodule("boltzmann"));
  boltz::bind_encoder(module.def_submodule("encoder"));
}
