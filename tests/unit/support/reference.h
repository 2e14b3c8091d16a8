/* The number rules of docs/network.md in double precision, sharing no code with the engine. */
#pragma once

double reference_half(double x);
double reference_e4m3(double x);
double reference_gate(double z);
double reference_wexp(double s);
double reference_gexp(double s);

/* dot(a, w; start), or with `halves` dot16. */
double reference_dot(const double *a, const double *w, int count, double start, int halves);

/* The distance from `x` to the next half. */
double half_step(double x);
