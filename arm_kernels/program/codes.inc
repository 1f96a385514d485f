/* The codes that steps take as parameters, each with the dtypes that kernels take it for. Files
 * hold their numbers, so new ones go at the end.
 *
 *   CODES(C's type, the enumerator that counts them, their name in kinds.inc, codes)
 *   NAMED(enumerator, name, dtypes) */

/* The instructions of an elementwise step. Truth is 1 or 0. */
CODES(lite_opcode, LITE_OP_COUNT, OPCODES,
      NAMED(LITE_OP_CONSTANT, "constant", COMPUTED | FP16)
      NAMED(LITE_OP_IDENTITY, "identity", COMPUTED)
      NAMED(LITE_OP_NEGATIVE, "negative", COMPUTED)
      NAMED(LITE_OP_ABS, "abs", COMPUTED)
      NAMED(LITE_OP_FLOOR, "floor", FP32)
      NAMED(LITE_OP_SQRT, "sqrt", FP32)
      NAMED(LITE_OP_EXP, "exp", FP32)
      NAMED(LITE_OP_LOG, "log", FP32)
      NAMED(LITE_OP_TANH, "tanh", FP32)
      NAMED(LITE_OP_SIGMOID, "sigmoid", FP32)
      NAMED(LITE_OP_ERF, "erf", FP32)
      NAMED(LITE_OP_ADD, "add", COMPUTED | FP16)
      NAMED(LITE_OP_SUBTRACT, "subtract", COMPUTED | FP16)
      NAMED(LITE_OP_MULTIPLY, "multiply", COMPUTED | FP16)
      NAMED(LITE_OP_DIVIDE, "divide", FP16 | FP32 | FP64)
      NAMED(LITE_OP_POWER, "power", FP32)
      NAMED(LITE_OP_MAXIMUM, "maximum", COMPUTED | FP16)
      NAMED(LITE_OP_MINIMUM, "minimum", COMPUTED | FP16)
      NAMED(LITE_OP_LESS, "less", COMPUTED)
      NAMED(LITE_OP_LESS_EQUAL, "less_equal", COMPUTED)
      NAMED(LITE_OP_EQUAL, "equal", COMPUTED)
      NAMED(LITE_OP_NOT_EQUAL, "not_equal", COMPUTED)
      NAMED(LITE_OP_MULTIPLY_ADD, "multiply_add", COMPUTED | FP16)
      NAMED(LITE_OP_WHERE, "where", COMPUTED)
      NAMED(LITE_OP_SIN, "sin", FP32)
      NAMED(LITE_OP_COS, "cos", FP32)
      NAMED(LITE_OP_CEIL, "ceil", FP32)
      NAMED(LITE_OP_RINT, "rint", FP32) /* to the nearest, and halves to even */
      NAMED(LITE_OP_TRUNC, "trunc", FP32)
      NAMED(LITE_OP_LOGICAL_NOT, "logical_not", COMPUTED)
      NAMED(LITE_OP_LOGICAL_AND, "logical_and", COMPUTED)
      NAMED(LITE_OP_LOGICAL_OR, "logical_or", COMPUTED)
      NAMED(LITE_OP_LOGICAL_XOR, "logical_xor", COMPUTED)
      NAMED(LITE_OP_FLOOR_DIVIDE, "floor_divide", INTEGERS)
      NAMED(LITE_OP_FMOD, "fmod", INTEGERS) /* has the sign of the dividend */
      NAMED(LITE_OP_REMAINDER, "remainder", INTEGERS) /* has the sign of the divisor */
      NAMED(LITE_OP_QUOTIENT, "quotient", INTEGERS) /* rounded toward zero */
      NAMED(LITE_OP_BITWISE_AND, "bitwise_and", INTEGERS)
      NAMED(LITE_OP_BITWISE_OR, "bitwise_or", INTEGERS)
      NAMED(LITE_OP_BITWISE_XOR, "bitwise_xor", INTEGERS)
      NAMED(LITE_OP_LEFT_SHIFT, "left_shift", INTEGERS)
      NAMED(LITE_OP_RIGHT_SHIFT, "right_shift", INTEGERS) /* keeps the sign */
      NAMED(LITE_OP_ARCTAN, "arctan", FP32)
      NAMED(LITE_OP_LEAKY, "leaky", FP32)) /* a * b where a < 0, and elsewhere a */

CODES(lite_fold, LITE_FOLD_COUNT, FOLDS,
      NAMED(LITE_FOLD_SUM, "sum", SUMMED)
      NAMED(LITE_FOLD_MAX, "max", COMPUTED | 1 << LITE_BOOL)
      NAMED(LITE_FOLD_MIN, "min", COMPUTED | 1 << LITE_BOOL)
      NAMED(LITE_FOLD_PROD, "prod", SUMMED)
      NAMED(LITE_FOLD_SUM_OF_SQUARES, "sum_of_squares", FP32)
      NAMED(LITE_FOLD_SUM_OF_MAGNITUDES, "sum_of_magnitudes", FP32))

/* Gates lie in ONNX's order. A GRU resets its state before the product, or the product itself. */
CODES(lite_cell, LITE_CELL_COUNT, CELLS,
      NAMED(LITE_CELL_RNN, "rnn", FP32)
      NAMED(LITE_CELL_GRU, "gru", FP32)
      NAMED(LITE_CELL_GRU_RESET_LAST, "gru_reset_last", FP32)
      NAMED(LITE_CELL_LSTM, "lstm", FP32))

CODES(lite_pooling, LITE_POOL_COUNT, POOLINGS,
      NAMED(LITE_POOL_MAX, "max", NUMBERS)
      NAMED(LITE_POOL_MEAN, "mean", NUMBERS)
      NAMED(LITE_POOL_MEAN_WITH_PADDING, "mean_with_padding", NUMBERS))

/* What an epilogue does to each sum x. a and b are its parameters. */
CODES(lite_activation, LITE_ACTIVATION_COUNT, ACTIVATIONS,
      NAMED(LITE_ACTIVATION_NONE, "none", FP32)
      NAMED(LITE_ACTIVATION_CLAMP, "clamp", FP32) /* to a..b */
      NAMED(LITE_ACTIVATION_LEAKY, "leaky", FP32) /* x * a where x < 0 */
      NAMED(LITE_ACTIVATION_HARD_SWISH, "hard_swish", FP32) /* x * clamp(x * a + b, 0, 1) */
      NAMED(LITE_ACTIVATION_SIGMOID, "sigmoid", FP32)
      NAMED(LITE_ACTIVATION_SWISH, "swish", FP32) /* x * sigmoid(x * a) */
      NAMED(LITE_ACTIVATION_GELU, "gelu", FP32))

CODES(lite_residual, LITE_RESIDUAL_COUNT, RESIDUALS,
      NAMED(LITE_RESIDUAL_NONE, "none", FP32)
      NAMED(LITE_RESIDUAL_BEFORE, "before", FP32) /* the activation */
      NAMED(LITE_RESIDUAL_AFTER, "after", FP32))

CODES(lite_scatter_reduction, LITE_SCATTER_COUNT, SCATTER_REDUCTIONS,
      NAMED(LITE_SCATTER_NONE, "none", ANY_DTYPE)
      NAMED(LITE_SCATTER_ADD, "add", COMPUTED)
      NAMED(LITE_SCATTER_MUL, "mul", COMPUTED)
      NAMED(LITE_SCATTER_MAX, "max", COMPUTED)
      NAMED(LITE_SCATTER_MIN, "min", COMPUTED))

/* Where in the input a resized element lies: ONNX's coordinate_transformation_mode. */
CODES(lite_resize_rule, LITE_RESIZE_RULE_COUNT, RESIZE_RULES,
      NAMED(LITE_RESIZE_HALF_PIXEL, "half_pixel", FP64)
      NAMED(LITE_RESIZE_SYMMETRIC, "half_pixel_symmetric", FP64)
      NAMED(LITE_RESIZE_PYTORCH, "pytorch_half_pixel", FP64)
      NAMED(LITE_RESIZE_ALIGN_CORNERS, "align_corners", FP64)
      NAMED(LITE_RESIZE_ASYMMETRIC, "asymmetric", FP64)
      NAMED(LITE_RESIZE_CENTRE, "tf_half_pixel_for_nn", FP64)
      NAMED(LITE_RESIZE_CROP, "tf_crop_and_resize", FP64))

/* The first four pick the nearest element, and the others blend. */
CODES(lite_resize_filter, LITE_RESIZE_FILTER_COUNT, RESIZE_FILTERS,
      NAMED(LITE_RESIZE_PREFER_FLOOR, "round_prefer_floor", FP64)
      NAMED(LITE_RESIZE_PREFER_CEIL, "round_prefer_ceil", FP64)
      NAMED(LITE_RESIZE_FLOOR, "floor", FP64)
      NAMED(LITE_RESIZE_CEIL, "ceil", FP64)
      NAMED(LITE_RESIZE_LINEAR, "linear", FP64)
      NAMED(LITE_RESIZE_CUBIC, "cubic", FP64))

/* How places are computed, which decides those that are close to a tie. */
CODES(lite_resize_arithmetic, LITE_RESIZE_ARITHMETIC_COUNT, RESIZE_ARITHMETICS,
      NAMED(LITE_RESIZE_EXACT, "exact", FP64)
      NAMED(LITE_RESIZE_DIVIDED, "divided", FP64) /* in fp32 by the scale, as in ONNX Runtime */
      NAMED(LITE_RESIZE_MULTIPLIED, "multiplied", FP64)) /* by its inverse: PyTorch, TensorFlow */

/* What a point's coordinates count. The first two go from -1 to 1 over an image: between its outer
 * edges, or between the centres of its corner pixels. */
CODES(lite_grid_units, LITE_GRID_UNITS_COUNT, GRID_UNITS,
      NAMED(LITE_GRID_EDGES, "edges", FP32)
      NAMED(LITE_GRID_CORNERS, "corners", FP32)
      NAMED(LITE_GRID_PIXELS, "pixels", FP32))

CODES(lite_grid_filter, LITE_GRID_FILTER_COUNT, GRID_FILTERS,
      NAMED(LITE_GRID_NEAREST, "nearest", FP32)
      NAMED(LITE_GRID_LINEAR, "linear", FP32)
      NAMED(LITE_GRID_CUBIC, "cubic", FP32))

CODES(lite_grid_padding, LITE_GRID_PADDING_COUNT, GRID_PADDINGS,
      NAMED(LITE_GRID_ZEROS, "zeros", FP32)
      NAMED(LITE_GRID_BORDER, "border", FP32)
      NAMED(LITE_GRID_REFLECTION, "reflection", FP32))
