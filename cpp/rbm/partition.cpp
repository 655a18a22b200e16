#include "rbm/partition.hpp"

#include <stdexcept>

#include "rbm/exact_chains.hpp"

namespace boltz {
namespace {

// log sum_state exp(term), where write_terms(first, terms) gives the terms of a run of states.
template <class WriteTerms>
double log_sum_over(const Context& context, double n_states, int n_other_units,
                    WriteTerms write_terms) {
  if (n_states > 0x1p62) throw std::invalid_argument("the layer has too many states to sum over");
  const int64_t run = std::clamp((1 << 24) / n_other_units, 16, 4096);
  std::vector<double> terms;
  double total = -INFINITY;
  for (int64_t first = 0; first < int64_t(n_states); first += run) {
    terms.resize(std::min(run, int64_t(n_states) - first));
    write_terms(first, int(terms.size()), terms.data());
    terms.push_back(total);
    total = log_sum_exp(std::span(terms));
    context.poll(first / n_states);
  }
  return total;
}

// Adds log sum_v exp(input . v - own_energy(v)) over the whole visible layer to out[row].
void add_log_normalizers(std::span<VisibleConditional> conditionals, Condition condition,
                         double* out) {
  for (VisibleConditional& conditional : conditionals)
    conditional.add_log_normalizers(condition, out);
}

double n_states(const Block& block) {
  return std::visit([&](const auto& units) { return units.n_states(block.size); }, block.units);
}

double sum_over_hidden(const Context& context, const Network& net) {
  auto conditionals = conditionals_of(context, net);
  Hidden hidden;
  PerWorker<Row> states(context);
  const auto write_terms = [&](int64_t first, int n, double* terms) {
    hidden.resize(n, net.width());
    for_each_row(context, n, 130, [&](int r, int worker) {
      hidden_units::write_state(first + r, states[worker]);
      hidden.set(r, states[worker]);
      terms[r] = 0;
      for (const Entry unit : states[worker]) terms[r] += net.hidden_bias[unit.index];
    });
    add_log_normalizers(conditionals, {hidden}, terms);
  };
  return log_sum_over(context, hidden_units::n_states(net.n_hidden), net.n_features(), write_terms);
}

// A state's number has one digit for each block, in the base of that block's number of states.
double sum_over_visible(const Context& context, const Network& net) {
  Batch batch(net);
  Dense input;
  const auto write_terms = [&](int64_t first, int n, double* terms) {
    uint64_t place = 1;
    for (size_t b = 0; b < net.blocks.size(); ++b) {
      const Block& block = net.blocks[b];
      const uint64_t base = uint64_t(n_states(block));
      std::vector<Row>& rows = batch.blocks[b].rows;
      rows.resize(n);
      for_each_row(context, n, 100, [&](int r, int) {
        rows[r].clear();
        const uint64_t digit = (first + r) / place % base;
        std::visit([&](const auto& units) { units.write_state(digit, rows[r]); }, block.units);
      });
      batch.blocks[b].finish(context, block);
      place *= base;
    }
    hidden_input(context, net, batch, input);
    for_each_row(context, n, 2 * net.width(), [&](int r, int) {
      terms[r] =
          hidden_units::log_normalizer(net.width(), from(input[r])) - batch.feature_energy(net, r);
    });
  };
  double n_visible_states = 1;
  for (const Block& block : net.blocks) n_visible_states *= n_states(block);
  return log_sum_over(context, n_visible_states, net.width(), write_terms);
}

// log Z at beta = 0, where the padding counts as hidden units too.
double base_log_partition(const Context& context, const Network& net) {
  Hidden off;
  off.resize(1, net.width());
  off.set(0, {});
  const float beta[] = {0};
  auto conditionals = conditionals_of(context, net);
  double total = hidden_units::log_normalizer_without_input(net.width());
  add_log_normalizers(conditionals, {off, beta}, &total);
  return total;
}

}  // namespace

double exact_log_partition(const Context& context, const Network& net, bool over_hidden) {
  return over_hidden ? sum_over_hidden(context, net) : sum_over_visible(context, net);
}

void anneal(const Context& context, const Network& net, const Matrix* initial, int n_temperatures,
            Key key, std::span<double> out) {
  const auto beta = [&](int k) {  // steps are shortest near 1, where chains mix worst
    const double left = double(initial ? k : n_temperatures - 1 - k) / (n_temperatures - 1);
    return float(1 - left * left);
  };
  std::ranges::fill(out, base_log_partition(context, net));
  ExactChains chains(context, net);
  for_each_chunk(context, out.size(), [&](int64_t first, int n) {
    if (initial) {
      chains.visible.read(context, net, *initial, first, n);
    } else {
      chains.start_hot(n, key(first)(0));
    }
    chains.compute_input();
    for (int k = 1; k < n_temperatures; ++k) {
      chains.betas.assign(n, beta(k - 1));
      chains.sweep(key(first)(k));
      for_each_row(context, n, 4 * net.width(), [&](int r, int) {
        const double gain = chains.log_weight_gain(r, beta(k - 1), beta(k));
        out[first + r] += initial ? -gain : gain;
      });
      context.poll((first + n * (k + 1.0) / n_temperatures) / out.size());
    }
  });
}

}  // namespace boltz
