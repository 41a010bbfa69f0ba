/*
 * The files that hold the data path's entry points are compiled once for each instruction set,
 * which the build names in ISA. verbs/data_path.c picks among the copies.
 */
#pragma once

/* The name of this copy of a function. */
#define WITH_ISA(name) JOINED(name, ISA)
/* Declares every copy of it. */
#define FOR_EACH_ISA(name) name##_baseline, name##_avx2

#define JOINED(first, second) JOINED_AS_IS(first, second)
#define JOINED_AS_IS(first, second) first##_##second
