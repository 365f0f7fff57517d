package extract

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // registers the decoder
	"image/jpeg"
	_ "image/png" // registers the decoder

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
	_ "golang.org/x/image/webp" // registers the decoder
)

const (
	maxPixels    = 52_000_000 // admits a 50-megapixel camera
	maxSide      = 2000
	maxUnchanged = 1 << 20 // bytes
)

// readImage decodes the whole picture, since a damaged one would fail the model call that holds it.
func readImage(data []byte) result {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if float64(must(size, err).Width)*float64(size.Height) > maxPixels {
		panic(refusal("it has more than the limit of 52 megapixels; send a smaller copy"))
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	picture = must(picture, err)
	shown, turns := Image{"image/" + format, data}, quarterTurns(data)
	// Providers refuse a GIF that is animated.
	if max(size.Width, size.Height) > maxSide || len(data) > maxUnchanged || format == "gif" || turns != 0 {
		shown = asJPEG(fit(picture, turns))
	}
	text := fmt.Sprintf("[picture, %d by %d pixels]\n", size.Width, size.Height)
	return result{Text: text, Pictures: []place{{}}, Image: shown}
}

// quarterTurns is how far clockwise a photo must be turned, by the Exif orientation entry in either byte order.
func quarterTurns(data []byte) int {
	for _, entry := range []string{"\x01\x12\x00\x03\x00\x00\x00\x01\x00", "\x12\x01\x03\x00\x01\x00\x00\x00"} {
		if _, value, _ := bytes.Cut(data[:min(len(data), 4096)], []byte(entry)); len(value) > 0 {
			return map[byte]int{6: 1, 3: 2, 8: 3}[value[0]]
		}
	}
	return 0
}

// fit turns a picture upright, scales it down to maxSide and lays it on white.
func fit(picture image.Image, turns int) image.Image {
	size := picture.Bounds().Max
	s := min(1, maxSide/float64(max(size.X, size.Y)))
	w, h := max(1, s*float64(size.X)), max(1, s*float64(size.Y))
	transforms := [...]f64.Aff3{{s, 0, 0, 0, s, 0}, {0, -s, h, s, 0, 0}, {-s, 0, w, 0, -s, h}, {0, s, 0, -s, 0, w}}
	if turns%2 == 1 {
		w, h = h, w
	}
	canvas := image.NewRGBA(image.Rect(0, 0, int(w+0.5), int(h+0.5)))
	draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Transform(canvas, transforms[turns], picture, picture.Bounds(), draw.Over, nil)
	return canvas
}

func asJPEG(picture image.Image) Image {
	var out bytes.Buffer
	err := jpeg.Encode(&out, picture, &jpeg.Options{Quality: 85})
	return Image{"image/jpeg", must(out.Bytes(), err)}
}
