#include "rbm/ranking.hpp"

#include "bindings/network.hpp"

namespace boltz {
namespace {

Side side_of(Views& views, py::handle object, py::ssize_t n_levels) {
  const auto vectors = checked<float>(object.attr("vectors"), "vectors", {-1, -1, -1});
  const py::ssize_t size = vectors.shape(0), depth = vectors.shape(1), width = vectors.shape(2);
  require(depth == 1 || depth == n_levels, "there must be one vector, or one for each level");
  require(width <= 1 << 30 && width % kPadding == 0, "the vectors must be padded");
  return {{views.floats(object, "vectors", {size, depth, width}), width},
          views.floats(object, "bias", {size, depth}),
          size,
          int(depth)};
}

Scoring scoring_of(Views& views, py::handle object) {
  const auto levels = views.read<float>(object.attr("levels"), "levels");
  require(!levels.empty() && levels.size() <= 1 << 30, "there must be from 1 to 2**30 levels");
  const Side users = side_of(views, object.attr("users"), levels.size());
  const Side items = side_of(views, object.attr("items"), levels.size());
  require(users.vectors.stride == items.vectors.stride, "all vectors must be as wide");
  return {users, items, levels};
}

Array<float> score_pairs(py::handle object, py::handle users_object, py::handle items_object,
                         int n_threads) {
  Views views;
  const Scoring scoring = scoring_of(views, object);
  const auto users = views.indices<int64_t>(users_object, "users", 0, scoring.users.size);
  const auto items = views.indices<int64_t>(items_object, "items", 0, scoring.items.size);
  require(users.size() == items.size(), "there must be as many users as items");
  Array<float> scores(py::ssize_t(users.size()));
  float* out = scores.mutable_data();
  run(n_threads, [&](const Context& context) { pair_scores(context, scoring, users, items, out); });
  return scores;
}

Array<int32_t> rank_items(py::handle object, const Matrix& seen, int n, int n_threads) {
  Views views;
  const Scoring scoring = scoring_of(views, object);
  require(seen.n_rows == scoring.users.size && seen.n_columns == scoring.items.size,
          "seen must have a row for each user and a column for each item");
  require(n >= 1, "n must be at least 1");
  Array<int32_t> best({py::ssize_t(seen.n_rows), py::ssize_t(n)});
  int32_t* out = best.mutable_data();
  run(n_threads, [&](const Context& context) { best_items(context, scoring, seen, n, out); });
  return best;
}

}  // namespace

void bind_ranking(py::module_ module) {
  module.def("pair_scores", &score_pairs);
  module.def("best_items", &rank_items);
}

}  // namespace boltz
