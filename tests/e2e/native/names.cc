// Blocks on a mutex, under functions with the kinds of name that C++ has.
#include <cstdio>
#include <map>
#include <mutex>
#include <string>

namespace trainer {
static std::mutex lock;

template <typename T> struct Reducer {
    template <typename F> __attribute__((noinline)) std::map<T, T> operator()(F body) const {
        body(1);
        return {};
    }
};

namespace {
__attribute__((noinline)) void finalize(const std::string &name) {
    std::lock_guard<std::mutex> guard(lock); /* lock line */
    std::puts(name.c_str());
}
} // namespace
} // namespace trainer

int main() {
    trainer::lock.lock();
    std::puts("ready");
    std::fflush(stdout);
    auto body = [](int) __attribute__((noinline)) {
        trainer::finalize("weights");
    };
    return trainer::Reducer<std::string>()(body).size();
}
