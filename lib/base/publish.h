/* Access to words that one thread writes and others read without a lock. */
#pragma once

/* Whoever observes the value also sees everything that was written before it. */
#define publish(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define observe(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)

/* For a value that stands for itself, such as a counter. */
#define store_whole(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define load_whole(place) __atomic_load_n(place, __ATOMIC_RELAXED)
