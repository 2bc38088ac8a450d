#include "runtime/restart_strategy.h"

#include <algorithm>
#include <cmath>

namespace moulin {

std::optional<Duration> RestartStrategy::OnFailure(int64_t now_millis) {
  if (policy_.reset_after && now_millis - restart_millis_ >= policy_.reset_after->count())
    counted_ = 0;
  if (policy_.window) {
    std::erase_if(recent_millis_,
                  [&](int64_t millis) { return now_millis - millis > policy_.window->count(); });
    counted_ = std::ssize(recent_millis_);
    recent_millis_.push_back(now_millis);
  }
  if (counted_ >= policy_.restarts) return std::nullopt;
  constexpr double kAgesMillis = 1e15;  // can be added to a time without overflow
  const double longest = std::min(static_cast<double>(policy_.longest_delay.count()), kAgesMillis);
  const double growth = std::min(std::pow(policy_.multiplier, counted_++), kAgesMillis);
  const double plain = std::min(static_cast<double>(policy_.delay.count()) * growth, longest);
  const double jittered = plain * (1 + policy_.jitter * (2 * random_.Fraction() - 1));
  const Duration delay(std::llround(std::min(jittered, longest)));
  restart_millis_ = now_millis + delay.count();
  return delay;
}

}  // namespace moulin
