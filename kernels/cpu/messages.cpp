#include <hindsight/kernels/cpu/messages.h>

namespace hindsight::cpu {
namespace {

template <typename Locate>
void pick_in_groups(EdgeView by_target, const Locate& locate, const Extremes& job) {
  for_each_group(by_target, job.out.cols, locate, [&](int64_t target, RowList rows) {
    pick_rows(rows, job.sign, job.out.cols, job.out.row(target),
              job.winners ? job.winners.row(target) : nullptr);
  });
}

}  // namespace

void copy_sources(EdgeView by_target, const NodeRows& x, Matrix out) {
  for_each_range(by_target, out.cols, [&](int64_t begin, int64_t end) {
    for (EdgeId e = by_target.offsets[begin]; e < by_target.offsets[end]; ++e)
      std::copy_n(x.row(by_target.ends[e]), out.cols, out.row(e));
  });
}

void spread_rows(EdgeView by_target, ConstMatrix rows, Winners winners, Matrix out) {
  const auto spread = [&](int64_t target) {
    const EdgeId first = by_target.offsets[target];
    for (EdgeId e = first; e < by_target.offsets[target + 1]; ++e) {
      if (winners) {
        const Claim claim{rows.row(target), winners.row(target), static_cast<int32_t>(e - first)};
        sum_claims({&claim, 1, 0}, out.cols, out.row(e));
      } else {
        std::copy_n(rows.row(target), out.cols, out.row(e));
      }
    }
  };
  for_each_range(by_target, out.cols, [&](int64_t begin, int64_t end) {
    for (int64_t target = begin; target < end; ++target) spread(target);
  });
}

void sum_messages(EdgeView edges, ConstMatrix messages, Matrix out) {
  for_each_group(
      edges, out.cols, [&](EdgeId k) { return messages.row(edges.place(k)); },
      [&](int64_t group, RowList rows) { sum_rows(rows, nullptr, {1, out.cols}, out.row(group)); });
}

void pick_messages(EdgeView by_target, ConstMatrix messages, const Extremes& extremes) {
  pick_in_groups(by_target, [&](EdgeId e) { return messages.row(e); }, extremes);
}

void pick_neighbors(EdgeView by_target, const NodeRows& x, const Extremes& extremes) {
  pick_in_groups(by_target, [&](EdgeId e) { return x.row(by_target.ends[e]); }, extremes);
}

void credit_neighbors(EdgeView by_source, EdgeView by_target, ConstMatrix grad, Winners winners,
                      Matrix out) {
  const auto claim_of = [&](EdgeId k) {
    const NodeId target = by_source.ends[k];
    return Claim{grad.row(target), winners.row(target),
                 static_cast<int32_t>(by_source.place(k) - by_target.offsets[target])};
  };
  for_each_group(by_source, out.cols, claim_of, [&](int64_t source, ListPart<Claim> claims) {
    sum_claims(claims, out.cols, out.row(source));
  });
}

}  // namespace hindsight::cpu
