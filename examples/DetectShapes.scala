// Prints the shapes in a PNG or JPEG of any size, through the Java binding.
//
//     aotc models/ssd --pixels data=bgr-to-rgb:mean=128:scale=1/64 -o ssd-bgr.plan
//     scala -cp aotc.jar DetectShapes.scala ssd-bgr.plan models/ssd/shapes.png

import java.awt.image.{BufferedImage, DataBufferByte}
import java.awt.{Color, Image, Rectangle}
import java.io.{File, IOException}
import java.nio.file.Paths
import java.util.Locale
import javax.imageio.ImageIO

import aotc.{AotcException, DataType, Plan, Tensor}

object DetectShapes {
  private val Names = Vector("circle", "square", "triangle", "star")
  private val Mean = new Color(128, 128, 128)

  /** A photo that is scaled to fit the model's input, between bars of the mean colour. */
  private class Letterbox(photo: BufferedImage, width: Int, height: Int) {
    private val place = {
      val scale = (width.toDouble / photo.getWidth) min (height.toDouble / photo.getHeight)
      def fitted(size: Int) = math.round(scale * size).toInt max 1
      val (across, down) = (fitted(photo.getWidth), fitted(photo.getHeight))
      new Rectangle((width - across) / 2, (height - down) / 2, across, down)
    }

    /** Java keeps such an image as blue, green and red bytes, which the plan takes as they are. */
    def pixels: Tensor = {
      val input = new BufferedImage(width, height, BufferedImage.TYPE_3BYTE_BGR)
      val scaled = photo.getScaledInstance(place.width, place.height, Image.SCALE_AREA_AVERAGING)
      val canvas = input.createGraphics()
      canvas.setColor(Mean)
      canvas.fillRect(0, 0, width, height)
      canvas.drawImage(scaled, place.x, place.y, null)
      canvas.dispose()
      val bytes = input.getRaster.getDataBuffer.asInstanceOf[DataBufferByte].getData
      Tensor.ofUnsigned(bytes, 1L, height.toLong, width.toLong, 3L)
    }

    /** From fractions of the input to a pixel of the photo. */
    def mapBack(x: Float, y: Float): (Long, Long) = {
      def pixel(within: Double, size: Int) = math.round((within max 0 min 1) * size)
      (pixel((x * width - place.getX) / place.width, photo.getWidth),
       pixel((y * height - place.getY) / place.height, photo.getHeight))
    }
  }

  // scala.util.Using does this from Scala 2.13 on.
  private def using[R <: AutoCloseable, A](resource: R)(work: R => A): A =
    try work(resource) finally resource.close()

  private def detect(plan: Plan, photo: BufferedImage): Unit = {
    val input = plan.inputs.get(0)
    if (input.`type` != DataType.UINT8 || input.shape.length != 4)
      fail("expected models/ssd, compiled with --pixels data=bgr-to-rgb:mean=128:scale=1/64")
    val box = new Letterbox(photo, width = input.shape()(2).toInt, height = input.shape()(1).toInt)
    val rows = using(plan.newInstance())(_.run(box.pixels).get(0).toFloatArray).grouped(6)
    // A row that is unused or suppressed has the class -1.
    for (Array(kind, score, left, top, right, bottom) <- rows; name <- Names.lift(kind.toInt)) {
      val ((x0, y0), (x1, y1)) = (box.mapBack(left, top), box.mapBack(right, bottom))
      if (x0 < x1 && y0 < y1)
        println(s"$name ${"%.2f".formatLocal(Locale.ROOT, score)} from ($x0, $y0) to ($x1, $y1)")
    }
  }

  private def read(path: String): BufferedImage = {
    val photo = try ImageIO.read(new File(path)) catch { case _: IOException => null }
    if (photo == null) fail(s"cannot read $path as a PNG or JPEG") else photo
  }

  private def fail(message: String, status: Int = 1): Nothing = {
    System.err.println(message)
    sys.exit(status)
  }

  def main(arguments: Array[String]): Unit = arguments match {
    case Array(plan, picture) =>
      System.setProperty("java.awt.headless", "true")
      try using(Plan.load(Paths.get(plan)))(detect(_, read(picture)))
      catch { case problem: AotcException => fail(problem.getMessage) }
    case _ => fail("usage: DetectShapes PLAN PICTURE", status = 2)
  }
}
