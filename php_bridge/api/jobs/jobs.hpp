/// `Troupe\Jobs`: pushing jobs, and calling what they name.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/jobs/attempt.hpp"
#include "php_bridge/engine/boundary.hpp"

#include <memory>
#include <string>

namespace troupe::php {

inline zend_class_entry* queue_exception = nullptr;

void register_jobs_api();

/// With the queue's own attempts and timeout.
void push_job(const std::string& queue, std::string call, const zval& arguments);

/// What `Job::current()` gives on this thread. It may be null.
std::shared_ptr<jobs::attempt>& current_attempt() noexcept;

// job_call.cpp

[[nodiscard]] owned arguments_of(const jobs::record& one);
void call_job(const jobs::record& one);
[[nodiscard]] owned instance_of(zend_class_entry& type);

/// Raises if it cannot be loaded.
[[nodiscard]] zend_class_entry& class_named(std::string_view name);

/// True once, if `call_job` is about to enter this method. So one that has `#[Async]` runs its
/// body.
[[nodiscard]] bool is_entered_by_job(const zend_function& method) noexcept;

} // namespace troupe::php
