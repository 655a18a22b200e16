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
py::dict cpu_features() {
  py::dict features;
#if defined(__x86_64__)
#define BOLTZCORE_ASK(name) features[name] = bool(__builtin_cpu_supports(name))
  BOLTZCORE_ASK("avx2"), BOLTZCORE_ASK("fma"), BOLTZCORE_ASK("popcnt");
  BOLTZCORE_ASK("bmi"), BOLTZCORE_ASK("bmi2");
  BOLTZCORE_ASK("avx512f"), BOLTZCORE_ASK("avx512bw");
  BOLTZCORE_ASK("avx512dq"), BOLTZCORE_ASK("avx512vl");
#undef BOLTZCORE_ASK
#endif
  return features;
}

void bind_system(py::module_ module) {
  module.attr("vector_bits") = 32 * kLanes;
  module.attr("padding") = kPadding;
#if defined(__clang__)
  module.attr("compiler") = __VERSION__;
#else
  module.attr("compiler") = "GCC " __VERSION__;
#endif
  module.def("cpu_features", &cpu_features);
  module.def("openmp_limit", &openmp_limit);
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
