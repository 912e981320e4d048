/**
 * Runs plans that aotc compiled from MXNet models.
 *
 * <pre>{@code
 * try (Plan plan = Plan.load(Path.of("model.plan")); Instance instance = plan.newInstance()) {
 *     float[] scores = instance.run(Tensor.of(pixels, 1, 1, 8, 8)).get(0).toFloatArray();
 * }
 * }</pre>
 *
 * <p>Any thread may close any object at any time, and more than once. A call in progress finishes
 * first, and a later one throws {@link IllegalStateException}. An object that is never closed is
 * released after it has been collected.
 */
package aotc;
