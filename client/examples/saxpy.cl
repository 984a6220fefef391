/* The sample kernel of `make demo`: y = a * x + y. */
typedef struct {
    float a;
    uint count;
} parameters;

kernel void saxpy(parameters p, global const float *restrict x, global float *y)
{
    size_t i = get_global_id(0);
    if (i < p.count)
        y[i] = fma(p.a, x[i], y[i]);
}
