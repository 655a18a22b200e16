#include "rbm/partition.hpp"

#include <numbers>
#include <stdexcept>

#include "rbm/chains.hpp"

namespace boltz {
namespace {

// log sum_state exp(term), where write_terms(first, terms) gives the terms of a run of states.
template <class WriteTerms>
double log_sum_over(const Context& context, double n_states, int other_layer,
                    WriteTerms write_terms) {
  const int64_t run = std::clamp((1 << 24) / other_layer, 16, 4096);
  std::vector<double> terms;
  double total = -INFINITY;
  for (int64_t first = 0; first < int64_t(n_states); first += run) {
    terms.resize(std::min(run, int64_t(n_states) - first));
    write_terms(first, int(terms.size()), terms.data());
    terms.push_back(total);
    total = log_sum_exp(std::span(terms));
    context.poll();
  }
  return total;
}

double sum_over_hidden(const Context& context, const Network& net) {
  VisibleConditional conditional(context, net.features);
  Hidden hidden;
  const auto write_terms = [&](int64_t first, int n, double* terms) {
    hidden.resize(n, net.width());
    for_each_row(context, n, 100, [&](int r, int) {
      hidden.rows[r].clear();
      Bernoulli().write_state(first + r, hidden.rows[r]);
      hidden.fill(r);
    });
    conditional.log_normalizers({hidden}, terms);
    for_each_row(context, n, 30, [&](int r, int) {
      for (const Entry unit : hidden.rows[r]) terms[r] += net.hidden_bias[unit.index];
    });
  };
  return log_sum_over(context, std::exp2(net.n_hidden), net.features.size, write_terms);
}

double sum_over_visible(const Context& context, const Network& net, const auto& units) {
  const Layer& layer = net.features;
  Batch batch;
  Dense input;
  const auto write_terms = [&](int64_t first, int n, double* terms) {
    batch.rows.resize(n);
    for_each_row(context, n, 100, [&](int r, int) {
      batch.rows[r].clear();
      units.write_state(first + r, batch.rows[r]);
    });
    batch.finish(context, layer);
    hidden_input(context, net, batch, input);
    for_each_row(context, n, 2 * net.width(), [&](int r, int) {
      terms[r] = sum_softplus(net.width(), from(input[r])) - layer.energy(batch.rows[r]);
    });
  };
  return log_sum_over(context, units.n_states(layer.size), net.width(), write_terms);
}

// log Z at beta = 0, where the padding counts as hidden units too.
double base_log_partition(const Context& context, const Network& net) {
  Hidden off;
  off.resize(1, net.width());
  off.fill(0);
  const float beta[] = {0};
  double visible;
  VisibleConditional(context, net.features).log_normalizers({off, beta}, &visible);
  return visible + net.width() * std::numbers::ln2;
}

}  // namespace

double exact_log_partition(const Context& context, const Network& net, bool over_hidden) {
  const auto n_visible_states = [&](const auto& units) {
    return units.n_states(net.features.size);
  };
  if ((over_hidden ? std::exp2(net.n_hidden) : std::visit(n_visible_states, net.features.units)) >
      0x1p62) {
    throw std::invalid_argument("the layer has too many states to sum over");
  }
  if (over_hidden) return sum_over_hidden(context, net);
  return std::visit([&](const auto& units) { return sum_over_visible(context, net, units); },
                    net.features.units);
}

void anneal(const Context& context, const Network& net, const Matrix* initial, int n_temperatures,
            Key key, std::span<double> out) {
  const auto beta = [&](int k) {  // steps are shortest near 1, where chains mix worst
    const double left = double(initial ? k : n_temperatures - 1 - k) / (n_temperatures - 1);
    return float(1 - left * left);
  };
  std::ranges::fill(out, base_log_partition(context, net));
  Chains chains(context, net);
  for_each_chunk(context, out.size(), [&](int64_t first, int n) {
    if (initial) {
      chains.features.read(context, net.features, *initial, first, n);
    } else {
      chains.start_hot(n, key(first)(0));
    }
    chains.compute_input();
    for (int k = 1; k < n_temperatures; ++k) {
      chains.betas.assign(n, beta(k - 1));
      chains.sweep(key(first)(k));
      for_each_row(context, n, 4 * net.width(), [&](int r, int) {
        const double gain = chains.log_weight(r, beta(k)) - chains.log_weight(r, beta(k - 1));
        out[first + r] += initial ? -gain : gain;
      });
      context.poll();
    }
  });
}

}  // namespace boltz
