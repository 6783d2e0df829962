#include <array>

#include <hindsight/kernels/cpu/matrix.h>
#include <hindsight/kernels/cpu/messages.h>
#include <hindsight/kernels/cpu/row_lists.h>
#include <hindsight/kernels/cpu/simd.h>

namespace hindsight::cpu {
namespace {

// Nodes are worked through in pieces of this many, and sums over nodes are kept per piece.
constexpr int64_t kAttentionPiece = 128;

int64_t width_of(const Attention& job) { return job.heads.count * job.heads.width; }

std::vector<const float*> rows_between(const NodeRows& x, int64_t begin, int64_t end) {
  std::vector<const float*> rows(end - begin);
  for (int64_t node = begin; node < end; ++node) rows[node - begin] = x.row(node);
  return rows;
}

RowList first_of(const std::vector<const float*>& rows, int64_t count) {
  return part_of<const float*>(rows, 0, count);
}

void score_nodes(const Attention& job) {
  parallel_for(job.source_scores.rows, kAttentionPiece, [&](int64_t begin, int64_t end) {
    const std::vector<const float*> rows = rows_between(job.x, begin, end);
    dot_rows(first_of(rows, end - begin), job.att_source, job.heads, job.source_scores.row(begin));
    if (begin >= job.x.num_own) return;
    dot_rows(first_of(rows, std::min(end, job.x.num_own) - begin), job.att_target, job.heads,
             job.target_scores.row(begin));
  });
}

IncomingScores scores_into(const Attention& job, int64_t target) {
  const EdgeView edges = job.by_target;
  return {{edges.ends + edges.offsets[target], edges.ends + edges.offsets[target + 1]},
          job.source_scores,
          job.target_scores.row(target),
          job.negative_slope};
}

// The gradients of the raw scores: per edge, and added up per source and per target.
struct ScoreGradients {
  Matrix edges;
  Matrix sources;
  Matrix targets;
};

void differentiate_scores(const Attention& job, ConstMatrix grad, const ScoreGradients& scores) {
  const auto source_of = [&](EdgeId e) { return job.x.row(job.by_target.ends[e]); };
  for_each_group(job.by_target, width_of(job), source_of, [&](int64_t target, RowList rows) {
    const EdgeId begin = job.by_target.offsets[target];
    dot_rows(rows, grad.row(target), job.heads, scores.edges.row(begin));
    differentiate_softmax(scores_into(job, target), job.softmax.row(begin), job.weights.row(begin),
                          scores.edges.row(begin), scores.targets.row(target));
  });
}

// A node's gradient is a weighted sum of rows: its targets' gradients, and the two vectors.
class GradientTerms {
 public:
  // Where the heads share a row, each head's part of a term is a term of its own.
  GradientTerms(Heads heads, int64_t most)
      : parts_(heads.share_row ? heads.count : 1),
        heads_{heads.count / parts_, heads.width},
        weights_(most * heads.count) {
    rows_.reserve(most * parts_);
  }

  // Returns the row's weights, which start at zero.
  float* add(const float* row) {
    for (int64_t part = 0; part < parts_; ++part) rows_.push_back(row + (part * heads_.width));
    return &weights_[(rows_.size() - parts_) * heads_.count];
  }
  void end_node() { ends_.push_back(std::ssize(rows_)); }

  void sum(int64_t node, float* out) const {
    sum_rows(part_of<const float*>(rows_, ends_[node], ends_[node + 1]),
             &weights_[ends_[node] * heads_.count], heads_, out);
  }

 private:
  int64_t parts_;
  Heads heads_;
  std::vector<const float*> rows_;
  std::vector<float> weights_;
  std::vector<int64_t> ends_{0};
};

GradientTerms terms_of(const Attention& job, EdgeView by_source, ConstMatrix grad,
                       const ScoreGradients& scores, int64_t begin, int64_t end) {
  constexpr int64_t kEdgesAhead = 16;
  const int64_t heads = job.heads.count;
  const EdgeId last = by_source.offsets[end] - 1;
  GradientTerms terms(job.heads, last + 1 - by_source.offsets[begin] + (2 * (end - begin)));
  for (int64_t node = begin; node < end; ++node) {
    float* total = terms.add(job.att_source);
    for (EdgeId k = by_source.offsets[node]; k < by_source.offsets[node + 1]; ++k) {
      const EdgeId ahead = by_source.place(std::min(k + kEdgesAhead, last));
      __builtin_prefetch(job.weights.row(ahead));
      __builtin_prefetch(scores.edges.row(ahead));
      const float* weights = job.weights.row(by_source.place(k));
      const float* parts = scores.edges.row(by_source.place(k));
      float* copy = terms.add(grad.row(by_source.ends[k]));
      for (int64_t head = 0; head < heads; ++head) {
        copy[head] = weights[head];
        total[head] += parts[head];
      }
    }
    std::copy_n(total, heads, scores.sources.row(node));
    if (node < job.x.num_own)
      std::copy_n(scores.targets.row(node), heads, terms.add(job.att_target));
    terms.end_node();
  }
  return terms;
}

// A vector's gradient: the first nodes' rows, each weighted by the gradient of its scores.
void differentiate_vector(const Attention& job, ConstMatrix scores, Matrix out) {
  if (!out) return;
  const int64_t pieces = (scores.rows + kAttentionPiece - 1) / kAttentionPiece;
  AlignedFloats room;
  const Matrix sums{room.reserve(pieces * out.cols), pieces, out.cols, out.cols};
  parallel_for(scores.rows, kAttentionPiece, [&](int64_t begin, int64_t end) {
    sum_rows(first_of(rows_between(job.x, begin, end), end - begin), scores.row(begin), job.heads,
             sums.row(begin / kAttentionPiece));
  });
  sum_rows(first_of(rows_between({{sums}, {}, pieces}, 0, pieces), pieces), nullptr, {1, out.cols},
           out.data);
}

}  // namespace

void attention_forward(const Attention& job, float dropout, RandomKey key, Matrix out) {
  const PhaseTimer timer(Phase::kAggregation);
  score_nodes(job);
  const auto source_of = [&](EdgeId e) { return job.x.row(job.by_target.ends[e]); };
  for_each_group(job.by_target, out.cols, source_of, [&](int64_t target, RowList rows) {
    const EdgeId begin = job.by_target.offsets[target];
    softmax_scores(scores_into(job, target), job.softmax.row(begin));
    if (dropout > 0)
      dropout_rows({job.softmax}, dropout, key, job.weights, begin, begin + rows.size);
    sum_rows(rows, job.weights.row(begin), job.heads, out.row(target));
  });
}

void attention_backward(const Attention& job, EdgeView by_source, ConstMatrix grad,
                        const AttentionGradients& gradients) {
  const PhaseTimer timer(Phase::kAggregation);
  const int64_t heads = job.heads.count;
  const auto like = [&](Matrix shape, AlignedFloats& room) {
    return Matrix{room.reserve(shape.rows * heads), shape.rows, heads, heads};
  };
  std::array<AlignedFloats, 3> rooms;
  const ScoreGradients scores{like(job.softmax, rooms[0]), like(job.source_scores, rooms[1]),
                              like(job.target_scores, rooms[2])};
  differentiate_scores(job, grad, scores);
  parallel_for(by_source.groups, kAttentionPiece, [&](int64_t begin, int64_t end) {
    const GradientTerms terms = terms_of(job, by_source, grad, scores, begin, end);
    for (int64_t node = begin; node < end; ++node) {
      const bool own = node < job.x.num_own;
      const Matrix out = own ? gradients.own : gradients.halo;
      if (out) terms.sum(node - begin, out.row(own ? node : node - job.x.num_own));
    }
  });
  differentiate_vector(job, scores.sources, gradients.att_source);
  differentiate_vector(job, scores.targets, gradients.att_target);
}

}  // namespace hindsight::cpu
