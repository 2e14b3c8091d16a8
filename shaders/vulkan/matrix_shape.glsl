/* The device's cooperative matrices, with half operands and float sums. */
layout(constant_id = ID_MATRIX_ROWS) const int M = 16;
layout(constant_id = ID_MATRIX_COLUMNS) const int N = 16;
layout(constant_id = ID_MATRIX_DEPTH) const int K = 16;

#define operand_part coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define panel_part coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define sums_part coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor
