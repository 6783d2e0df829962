#include <array>
#include <limits>

#include <hindsight/kernels/cpu/aligned_floats.h>
#include <hindsight/kernels/cpu/attention.h>
#include <hindsight/kernels/random_bits.h>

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

float raw_score(const Attention& job, EdgeId edge, int64_t target, int64_t head) {
  return job.source_scores.row(job.by_target.ends[edge])[head] +
         job.target_scores.row(target)[head];
}

// By arithmetic, since a branch on the sign would be a coin toss.
float slope_at(const Attention& job, float score) {
  const auto positive = static_cast<float>(score > 0);
  return positive + ((1 - positive) * job.negative_slope);
}

void softmax_into(const Attention& job, int64_t target) {
  const EdgeId begin = job.by_target.offsets[target];
  const EdgeId end = job.by_target.offsets[target + 1];
  for (int64_t head = 0; head < job.heads.count; ++head) {
    float top = std::numeric_limits<float>::lowest();
    for (EdgeId e = begin; e < end; ++e) {
      const float raw = raw_score(job, e, target, head);
      const float score = raw * slope_at(job, raw);
      job.softmax.row(e)[head] = score;
      top = std::max(top, score);
    }
    for (EdgeId e = begin; e < end; ++e) job.softmax.row(e)[head] -= top;
  }
  exponentiate({job.softmax.row(begin), job.softmax.row(end)});
  for (int64_t head = 0; head < job.heads.count; ++head) {
    float sum = 0;
    for (EdgeId e = begin; e < end; ++e) sum += job.softmax.row(e)[head];
    const float inverse = 1 / sum;
    for (EdgeId e = begin; e < end; ++e) job.softmax.row(e)[head] *= inverse;
  }
}

void drop_weights(const Attention& job, int64_t target, float probability, RandomKey key) {
  const uint32_t threshold = dropout_threshold(probability);
  const float scale = dropout_scale(probability);
  for (EdgeId e = job.by_target.offsets[target]; e < job.by_target.offsets[target + 1]; ++e) {
    const RowBits bits(key, e);
    for (int64_t head = 0; head < job.heads.count; ++head) {
      const auto kept = static_cast<float>(bits.at(head) >= threshold);
      job.weights.row(e)[head] = job.softmax.row(e)[head] * scale * kept;
    }
  }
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
    const EdgeId end = begin + rows.size;
    dot_rows(rows, grad.row(target), job.heads, scores.edges.row(begin));
    for (int64_t head = 0; head < job.heads.count; ++head) {
      float mean = 0;
      for (EdgeId e = begin; e < end; ++e)
        mean += scores.edges.row(e)[head] *= job.weights.row(e)[head];
      float total = 0;
      for (EdgeId e = begin; e < end; ++e) {
        float& score = scores.edges.row(e)[head];
        score = (score - (job.softmax.row(e)[head] * mean)) *
                slope_at(job, raw_score(job, e, target, head));
        total += score;
      }
      scores.targets.row(target)[head] = total;
    }
  });
}

// A node's gradient is a weighted sum of rows: its targets' gradients, and the two vectors.
class GradientTerms {
 public:
  explicit GradientTerms(Heads heads) : heads_(heads) {}

  void add(const float* row, const float* weights) {
    rows_.push_back(row);
    for (int64_t head = 0; head < heads_.count; ++head) weights_.push_back(weights[head]);
  }
  void end_node() { ends_.push_back(std::ssize(rows_)); }

  void sum(int64_t node, float* out) const {
    sum_rows(part_of<const float*>(rows_, ends_[node], ends_[node + 1]),
             weights_.data() + (ends_[node] * heads_.count), heads_, out);
  }

 private:
  Heads heads_;
  std::vector<const float*> rows_;
  std::vector<float> weights_;
  std::vector<int64_t> ends_{0};
};

GradientTerms terms_of(const Attention& job, EdgeView by_source, ConstMatrix grad,
                       const ScoreGradients& scores, int64_t begin, int64_t end) {
  GradientTerms terms(job.heads);
  for (int64_t node = begin; node < end; ++node) {
    float* total = scores.sources.row(node);
    std::fill_n(total, job.heads.count, 0.0F);
    for (EdgeId k = by_source.offsets[node]; k < by_source.offsets[node + 1]; ++k) {
      const EdgeId edge = by_source.place(k);
      terms.add(grad.row(by_source.ends[k]), job.weights.row(edge));
      for (int64_t head = 0; head < job.heads.count; ++head)
        total[head] += scores.edges.row(edge)[head];
    }
    terms.add(job.att_source, total);
    if (node < job.x.num_own) terms.add(job.att_target, scores.targets.row(node));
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
    softmax_into(job, target);
    if (dropout > 0) drop_weights(job, target, dropout, key);
    sum_rows(rows, job.weights.row(job.by_target.offsets[target]), job.heads, out.row(target));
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
